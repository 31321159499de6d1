"""Rules that look at the real target before an action. The wire catches writes; these catch what a GET can do."""

import re
import unicodedata
from urllib.parse import parse_qsl, unquote, urlsplit

from agentcore.browser.facts import Facts
from agentcore.security.intent import Intent
from agentcore.text import shorten

_VERBS = (
    r"delete|remove|erase|destroy|wipe|purge|trash|discard|deactivate|disable|terminate|revoke|unsubscribe|ban|"
    r"pay|buy|purchase|donate|transfer|withdraw|refund|subscribe|upgrade|publish|unpublish|deploy|approve|reject|"
    r"send|confirm|authori[sz]e|log ?out|sign ?out|"
    r"(place|submit|complete)( \w+)? (order|purchase|payment|booking)|(order|book) now|"
    r"(cancel|close|end)( \w+){0,2} (order|account|subscription|booking|reservation|membership|plan)|"
    r"reset( \w+)? (password|account|data)|empty (the )?(trash|bin)|"
    r"löschen|entfernen|bezahlen|kaufen|supprimer|payer|acheter|eliminar|borrar|pagar|comprar|"
    r"удали(ть)?|стереть|оплатить|купить|заказать|перевести|отправить|опубликовать|подтвердить|отписаться|выйти|"
    r"(оформить|отменить) (заказ|подписку)"
)
_COMMAND = re.compile(rf"(?:(?:yes|ok|permanently|really|please|click to|да|\w+ (?:and|и))\W+)*(?:{_VERBS})\b")
_VERB_ANYWHERE = re.compile(rf"\b(?:{_VERBS})\b")
_CHINESE = re.compile(
    r"删除|刪除|移除|清空|注销|支付|付款|购买|購買|下单|提交订单|转账|发送|发布|确认|退订|取消订单|退出登录"
)
_HARMLESS = re.compile(
    r"\b(filters?|search|sort(ing)?|selection|cookies?|optional|non.?essential)\b|^reject all$|фильтр|筛选|"
    r"\b(history|guide|polic(y|ies)|faq|help|docs|documentation|notes|options|methods|settings)$|"
    r"(记录|方式|历史|帮助|说明)$|^已|\w\(\)|\w[._]\w"
)
_IN_ADDRESS = re.compile(
    r"(?:^|[/_.-])(delete|remove|destroy|purge|retire|deactivate|revoke|unsubscribe|log_?out|sign_?out|cancel|approve|"
    r"transfer|pay)(?:[_-]?(?:all|account|user|item|order|post))?(?:\.(?:php|aspx?|do|cgi))?(?:/|$)"
)
_ACTION_KEY = re.compile(r"[@_]?(action|op|do|cmd|command|method|task)")
_LONGEST_COMMAND = 6  # words; a longer link is a headline


def _normal(text: str) -> str:
    visible = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    return re.sub(r"^\W+|\W+$", "", " ".join(visible.casefold().split())) + ("()" if text.endswith("()") else "")


def risky_label(label: str, *, link: bool = False) -> bool:
    text = _normal(label)
    if _HARMLESS.search(text) and not re.search(r"^(delete|erase|удалить)\b|^(删除|清空)", text):
        return False
    if _CHINESE.search(text):
        return len(text) <= 12
    words = len(text.split())
    if link:
        return bool(_COMMAND.match(text)) and words <= _LONGEST_COMMAND
    return bool(_COMMAND.match(text) or (words <= 4 and _VERB_ANYWHERE.search(text)))


def risky_address(url: str) -> bool:
    parts = urlsplit(url)
    query = parse_qsl(parts.query.lower(), keep_blank_values=True)
    words = [value if _ACTION_KEY.fullmatch(key) else key for key, value in query]
    return any(_IN_ADDRESS.search(text) for text in (unquote(parts.path).lower(), *words))


def _target_risk(target: Facts, *, submitting: bool) -> str | None:
    if target.editable and not submitting:
        return None
    form = target.form if submitting or target.submits else None
    labels = [form.submit_label] if form and submitting else [target.name, target.text]
    if target.checked is not None and target.tag == "input":
        labels = []  # a tick changes nothing until it is sent
    link = bool(target.href) or target.role in ("tab", "row", "cell", "treeitem", "listitem", "element")
    if label := next((label for label in labels if risky_label(label, link=link)), None):
        return f'The control says "{shorten(label, 60)}".'
    address = target.href or (form.action if form and form.method == "GET" else "")
    if address and risky_address(address):
        return f"It leads to {shorten(address, 120)}, which looks like a change."
    return None


def find_risk(intent: Intent) -> str | None:
    """Why a person should see the action first."""
    match intent:
        case Intent(verb="script"):
            return "A script can do anything that the page can."
        case Intent(verb="export"):
            return "It reads this session's login state, which lets anyone who holds it act as you."
        case Intent(verb="navigate", text=url) if risky_address(url):
            return "The address looks like a change."
        case Intent(verb="confirm", text=message) if _VERB_ANYWHERE.search(_normal(message)) or _CHINESE.search(
            message
        ):
            return f'The page asks "{shorten(message, 120)}".'
        case Intent(verb="enter", target=Facts(kind="card")):
            return "The field takes payment card details."
        case Intent(verb="activate" | "submit" as verb, target=Facts() as target):
            return _target_risk(target, submitting=verb == "submit")
    return None
