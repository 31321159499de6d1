import pytest

from agentcore.decoding import decode

WESTERN = ["São Paulo", "£20", "5 €", "€5", "José", "Müller", "Peña", "Größe", "naïve", "Åsa", "O’Brien", "Café, crème"]
JAPANESE = ["山田太郎", "佐藤花子", "鈴木一郎", "高橋美咲", "田中健", "伊藤さくら"]
RUSSIAN = ["Иван Петров", "Анна Смирнова", "Олег Кузнецов", "Мария Попова"]


def table(*names):
    rows = (f"{name},user{number}@example.com,{number}.50\r\n" for number, name in enumerate(names))
    return "name,email,amount\r\n" + "".join(rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["plain", "é", "Иван", "山田 😀"])
def test_unicode_is_no_guess(name, encoding):
    decoded = decode(table(name).encode(encoding))
    assert (decoded.text, decoded.note) == (table(name), "")


@pytest.mark.parametrize(
    ("names", "encoding", "called"),
    [
        *(([name], "cp1252", "Windows-1252") for name in WESTERN),
        (["plain"] * 20_000 + ["José"], "cp1252", "Windows-1252"),
        *((RUSSIAN[:count], "cp1251", "Windows-1251") for count in (1, 2, 4)),
        *((JAPANESE[:count], "cp932", "CP932") for count in (2, 6)),
        (RUSSIAN * 100, "cp1251", "Windows-1251"),
        (["Jiří Dvořák", "Tomáš Černý", "Růžena Křížová"] * 30, "cp1250", "Windows-1250"),
        (["Łukasz Wiśniewski", "Małgorzata Dąbrowska"] * 60, "cp1250", "Windows-1250"),
        (["Ayşe Yılmaz", "Çağrı Doğan"] * 60, "cp1254", "Windows-1254"),
        (WESTERN * 30, "cp1252", "Windows-1252"),
        (JAPANESE * 100, "cp932", "CP932"),
    ],
)
def test_a_code_page_is_guessed_and_named(names, encoding, called):
    decoded = decode(table(*names).encode(encoding))
    assert f"read as {called}" in decoded.note
    assert decoded.text == table(*names)


@pytest.mark.parametrize(
    "text", ["", "BMI,age\n22,40", "id\r\n1\r\n\x1a", "\x1b[31mfailed\x1b[0m", "plain\n" * 100_000 + "é"], ids=len
)
def test_text_that_could_pass_for_something_else(text):
    decoded = decode(text.encode())
    assert (decoded.text, decoded.note) == (text, "")


def test_binary_content_is_not_text():
    assert decode(bytes(range(256)) * 20) is None
