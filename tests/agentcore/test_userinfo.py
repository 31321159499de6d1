from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.userinfo import MASK, Userinfo, hide_passwords, split_userinfo, with_plain_userinfo


@pytest.mark.parametrize(
    "text",
    [
        "See https://ann:<pw>@a.test/x, please",
        '{"db": "postgres://ann:<p@ss:w>@db:5432/x"}',
        "http://ann@corp.test:<1234>@[::1]:80",
        "http://:<pw>@a.test",
        "Open https://ann:<cut-sho>…",
        "open ann:<pw>@a.test",
        'tab new "https://ann:<two words/#?>@a.test/@x"',
        "agent-browser open https://ann:<{{secret:x}}123>@a.test",
    ],
)
def test_passwords_are_hidden(text):
    before, password, after = text.replace(">", "<").split("<")
    assert hide_passwords(before + password + after) == before + MASK + after


@pytest.mark.parametrize(
    "text",
    [
        "open http://localhost:3000/@ann",
        "open localhost:3000/?to=ann@a.test",
        "Open http://localhost:3000 and write to ann@a.test",
        'Open "http://localhost:3000" as ann@a.test',
        "Open a.test: write to ann@a.test",
        "open mailto:ann@a.test",
        "open https://ann@a.test:8080/@x",
        "open https://{{secret:name}}:{{secret:x}}@a.test",
        "https://ann:{{password}}@a.test",
        '{"site":"http://a.test:80","mail":"ann@a.test"}',
        "http://a.test:8080,ann@a.test",
        "At http://a.test:80…",
        "fill @e1 from:ann@a.test",
    ],
)
def test_other_text_is_left(text):
    assert hide_passwords(text) == text


@given(st.text("ab1 /?#@:\"'<,;)\\é", max_size=8).map("p{}w".format), st.sampled_from(["", "https://"]))
def test_any_password_is_split_off_whole_and_hidden(password, scheme):
    if "@" in password and set(password) & set("/?#"):
        password = password.replace("@", "")  # else it reads as an address with a shorter password
    address = with_plain_userinfo(f"{scheme}ann:{password}@a.test/x?to=b")
    url, userinfo = split_userinfo(address)
    assert (url, userinfo.name, unquote(userinfo.password)) == ("https://a.test/x?to=b", "ann", password)
    assert hide_passwords(f"Open {address} now") == f"Open https://ann:{MASK}@a.test/x?to=b now"


def test_a_name_needs_no_password():
    assert split_userinfo("https://{{secret:key}}@a.test/") == ("https://a.test/", Userinfo("{{secret:key}}", ""))
