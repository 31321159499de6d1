"""Finds risk in an action's target. Writes are held anyway; this catches a change that is made by a GET."""

import re
import unicodedata
from urllib.parse import parse_qsl, unquote, urlsplit

from agentcore.browser.reading.facts import Facts
from agentcore.security.gate.calls import DELETE_WORDS
from agentcore.security.gate.intent import Intent
from agentcore.text import shorten

_VERBS = (
    rf"{DELETE_WORDS}|trash|discard|disable|terminate|ban|"
    r"pay|buy|purchase|donate|transfer|withdraw|refund|subscribe|upgrade|publish|unpublish|deploy|approve|reject|"
    r"send|confirm|authori[sz]e|log ?out|sign ?out|"
    r"(place|submit|complete)( \w+)? (order|purchase|payment|booking)|(order|book) now|"
    r"(cancel|close|end)( \w+){0,2} (order|account|subscription|booking|reservation|membership|plan)|"
    r"reset( \w+)? (password|account|data)|empty (the |my )?(trash|bin|cart|basket)|"
    r"clear( \w+){0,2} (history|data|cart|basket|messages)|(leave|join)( \w+)? (group|team|project|organi[sz]ation)|"
    r"(accept|decline)( \w+)? (invit\w+|offer|request)|(block|suspend|archive) (this|all|user|account|project)|"
    r"add to (cart|basket)|mark( all)? as \w+|(make|grant) (\w+ )?(admin|owner|access|public)|unfollow|upvote|"
    r"löschen|entfernen|bezahlen|kaufen|supprimer|payer|acheter|eliminar|borrar|pagar|comprar|"
    r"удали(ть)?|стереть|оплатить|купить|заказать|перевести|отправить|опубликовать|подтвердить|отписаться|выйти|"
    r"(оформить|отменить) (заказ|подписку|брон\w+)|(закрыть|отключить) (аккаунт|сч[её]т)|заблокировать|"
    r"очистить (корзину|историю)|подписаться|одобрить|отклонить"
)
_COMMAND = re.compile(rf"(?:(?:yes|ok|permanently|really|please|click to|да|\w+ (?:and|и))\W+)*(?:{_VERBS})\b")
_VERB_ANYWHERE = re.compile(rf"\b(?:{_VERBS})\b")
_CHINESE = re.compile(
    r"删除|刪除|移除|清空|注销|支付|付款|购买|購買|下单|提交订单|转账|发送|发布|确认|退订|取消订[单阅]|退出登录|关闭账[户号]|停用|提现"
)
_HARMLESS = re.compile(
    r"\b(filters?|search|sort(ing)?|selection|cookies?|optional|non.?essential)\b|^reject all$|фильтр|筛选|"
    r"\b(history|guide|polic(y|ies)|faq|help|docs|documentation|notes|options|methods|settings)$|"
    r"^purchase orders$|^\w+ (news|logs|status)$|"
    r"(记录|方式|历史|帮助|说明|时间|日期|须知|指南|中心)$|^已|^待|发布[于者]|^(how|what|why|when)\b|^(如何|怎么|как )"
)
_NEVER_HARMLESS = re.compile(r"(delete|erase|удалить)\b|(remove|clear) .*\b(saved|history)|删除|清空")
_IDENTIFIER = re.compile(r"[a-z_]\w*(?:\.[a-z_]\w*)+(?:\(\))?|\w+\(\)")  # os.remove names a function
_DOCUMENTATION = re.compile(r"/(docs?|documentation|reference|manual|help|wiki|tags?|topics?)/\D*$")
_IN_ADDRESS = re.compile(
    rf"(?:^|/)(?:(?:[a-z\d]+[_.-])?({DELETE_WORDS}|log[_-]?out|sign[_-]?out)|"
    r"retire|cancel|approve|transfer|pay)(?:[_-]?(?:all|account|user|item|order|post|subscription))?"
    r"(?:\.(?:php|aspx?|do|cgi))?(?:/|$)"
)
_WARNING = re.compile(r"are you sure|can.?(no)?t be undone|irreversible|确定要|无法恢复|вы уверены|необратим")
_ACTION_KEY = re.compile(r"[@_]?(action|op|do|cmd|command|method|task)")
_LONGEST_COMMAND = 6  # words; a longer link is a headline


def _normal(text: str) -> str:
    visible = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    return re.sub(r"^\W+|\W+$", "", _IDENTIFIER.sub("name", " ".join(visible.casefold().split())))


def risky_label(label: str, *, link: bool = False) -> bool:
    text = _normal(label)
    if _HARMLESS.search(text) and not _NEVER_HARMLESS.match(text):
        return False
    if _CHINESE.search(text):
        return len(text) <= 12
    words = len(text.split())
    if link:
        return bool(_COMMAND.match(text)) and words <= _LONGEST_COMMAND and text != "trash"  # the folder
    return bool(_COMMAND.match(text) or (words <= 4 and _VERB_ANYWHERE.search(text)))


def risky_address(url: str) -> bool:
    parts = urlsplit(url)
    query = parse_qsl(parts.query.lower(), keep_blank_values=True)
    words = [value if _ACTION_KEY.fullmatch(key) else key for key, value in query]
    path = unquote(parts.path).lower()
    if _DOCUMENTATION.search(path) and not query:
        return False
    return any(_IN_ADDRESS.search(text) for text in (path, *words))


def _risky_question(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_VERB_ANYWHERE, _CHINESE, _WARNING))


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
    """Say why the action may change something, or return None."""
    match intent:
        case Intent(verb="script"):
            return "A script can do anything that the page can."
        case Intent(verb="export"):
            return "It reads this session's login state, which lets anyone who holds it act as you."
        case Intent(verb="navigate", text=url) if risky_address(url):
            return "The address looks like a change."
        case Intent(verb="confirm", text=message) if _risky_question(_normal(message)):
            return f'The page asks "{shorten(message, 120)}".'
        case Intent(verb="enter", target=Facts(kind="card")):
            return "The field takes payment card details."
        case Intent(verb="activate" | "submit" as verb, target=Facts() as target):
            return _target_risk(target, submitting=verb == "submit")
    return None
