import pytest

from agentcore.security.gate.calls import DELETE_WORDS
from agentcore.security.gate.protocols.decode import read_request
from agentcore.security.gate.risk import risky_address, risky_label

RISKY = """Delete|Delete account|🗑 Remove|Yes, delete it|Pay $9.99|Pay 40.00 EUR now|Buy now|Place your order|Send
Remove report.pdf|Unsubscribe ann@example.com|Cancel my subscription|Save and publish|Log out|ＤＥＬＥＴＥ|De\u200blete
Delete search history|Remove saved search|Clear history|Leave this group|Accept invitation|Confirm and pay|Transfer $5
删除|立即购买|确认付款|取消订阅|清空历史记录|Удалить аккаунт|Оплатить 500 ₽|Да, удалить|Оформить заказ|Закрыть счёт"""
ORDINARY = """Next|Search|Sign in|Cancel|Close|Details|Orders|Order history|Payments|Payment methods|Deleted items|Sent
Remove filter|Clear search|Reject all|Accept cookies|Upgrade guide|Refund policy|Purchase history|Transfers|Archive
Publisher|Buyer protection|Banking|PayPal|os.remove|list.remove()|send()|How to delete a branch|Purchase orders
Transfer news|Deploy logs|Download|Show more|Sort by price
下一页|搜索|发布时间|已发送|待付款|购买记录|支付方式|如何删除账户|Далее|Поиск|Удалённые|Отправленные|История заказов"""


def each(labels):
    return labels.replace("\n", "|").split("|")


@pytest.mark.parametrize("link", [True, False])
def test_labels(link):
    assert [label for label in each(RISKY) if not risky_label(label, link=link)] == []
    assert [label for label in each(ORDINARY) if risky_label(label, link=link)] == []


@pytest.mark.parametrize("label", ["Trash", "Pay rises stall as inflation cools across the euro area"])
def test_a_link_may_be_a_folder_or_a_headline(label):
    assert risky_label(label)
    assert not risky_label(label, link=True)


def test_addresses():
    risky = "/users/4/delete/ /delete_user.php?id=4 /item-remove/4 /?action=delete /?delete=4 /logout /orders/4/cancel"
    risky += " /%64elete/4 /issue4?@action=retire /docs/17/delete /wiki/Page?action=delete"
    ordinary = "/ /orders?status=cancelled /search?q=delete /blog/how-to-delete /apple-pay /wiki/Equal_pay /payments"
    ordinary += " /docs/commands/delete /wire-transfer /admin/auth/user/?o=1 /issue?@action=search /deleted-items"
    assert [path for path in risky.split() if not risky_address(f"https://a.example{path}")] == []
    assert [path for path in ordinary.split() if risky_address(f"https://a.example{path}")] == []


@pytest.mark.parametrize("word", DELETE_WORDS.split("|"))
def test_a_word_for_delete_is_one_in_a_label_an_address_and_a_request(word):
    assert risky_label(f"{word.capitalize()} the record")
    assert risky_address(f"https://a.example/records/4/{word}")
    assert read_request("POST", "https://a.example/api", {}, f"id=4&{word}=1".encode()).sounds_destructive
    assert not read_request("POST", "https://a.example/api", {}, f"q=how+to+{word}".encode()).sounds_destructive


def test_a_further_word_for_delete_does_not_change_what_stored_rules_name():
    assert read_request("POST", "https://a.example/api", {}, b"wipe=1&erase=1").rule_names == {"erase"}
