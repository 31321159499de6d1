import base64
import hmac
from urllib.parse import quote, quote_plus

import pyotp
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from agentcore.security.code_digits import hide_code, swap_code
from agentcore.security.secrets import Secret, Vault
from agentcore.security.totp import Seed, read_seed

KEY = "JBSWY3DPEHPK3PXP"
LABELS = [
    "Slack (Acme Inc.):ann@acme.example",
    "Google:ann@acme.example",
    "Acme Ltd:ann@acme.example",
    "Amazon Web Services:ann@123456789012",
    "acme.okta.com:ann",
    "GitHub: ann",
    "R&D #1: who?: ann",
    "",
]


@seed(18)
@settings(max_examples=100)
@given(
    raw=st.binary(min_size=10, max_size=40),
    label=st.sampled_from(LABELS),
    escape=st.sampled_from([str, quote, quote_plus]),
    spell=st.sampled_from([str, str.lower, " ".join, lambda key: key.rstrip("=")]),
    algorithm=st.sampled_from(["SHA1", "sha1", "Sha256", "SHA-512"]),
    digits=st.integers(6, 8),
    period=st.sampled_from([15, 30, 60]),
    joint=st.sampled_from(["&", "&amp;"]),
    chance=st.randoms(),
)
def test_an_address_is_read_however_a_site_writes_it(
    raw, label, escape, spell, algorithm, digits, period, joint, chance
):
    key = base64.b32encode(raw).decode()
    parts = [f"secret={escape(spell(key))}", "issuer=Microsoft", "image=https://a.example/b.png", "lock=false"]
    parts += [f"algorithm={algorithm}", f"digits={digits}", f"period={period}"]
    chance.shuffle(parts)
    read = read_seed(f" otpauth://totp/{escape(label)}?{joint.join(parts)}\n")
    assert read == Seed(key.rstrip("="), algorithm.lower().replace("-", ""), digits, period)
    assert read_seed(read.spelt()) == read


def test_a_code_follows_the_addresss_settings(monkeypatch):
    monkeypatch.setattr(pyotp.TOTP, "now", lambda totp: totp.at(6000))
    digest = hmac.digest(base64.b32decode(KEY), (6000 // 60).to_bytes(8), "sha256")
    number = int.from_bytes(digest[digest[-1] % 16 :][:4]) % 2**31
    assert (
        read_seed(f"otpauth://TOTP/a?secret={KEY}&algorithm=sha256&digits=8&period=60").code() == f"{number:010}"[-8:]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"otpauth://hotp/a?secret={KEY}&counter=1", "HOTP"),
        ("otpauth-migration://offline?data=CjEK", "export of Google Authenticator"),
        (f"otpauth://totp/Steam:a?secret={KEY}&encoder=steam", "of their own"),
        ("otpauth://totp/a?issuer=b", "no key"),
        (f"otpauth://totp/a?secret={KEY}&algorithm=md5", "SHA1"),
        (f"otpauth://totp/a?secret={KEY}&period=0", "period"),
        (f"otpauth://totp/a?secret={KEY}&digits=six", "digits"),
        ("123 456", "Base32"),
    ],
)
def test_what_makes_no_codes_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_seed(text)


def test_the_key_of_a_stored_address_is_redacted_by_itself():
    vault = Vault()
    vault.replace([Secret("otp", f"otpauth://totp/a?secret={KEY}&digits=8", [], "totp")])
    assert vault.redact("Key: jbsw y3dp ehpk 3pxp, otpauth://totp/b") == "Key: {{secret:otp}}, otpauth://totp/b"


@pytest.mark.parametrize(
    "shape",
    [
        "id=7&otp=######",
        "code%5B0%5D=#&code%5B1%5D=#&code%5B2%5D=#&code%5B3%5D=#&code%5B4%5D=#&code%5B5%5D=#",
        "1=#&2=#&3=#&4=#&5=#&6=#",
        "otp=###+###",
        "otp=#%2C#%2C#%2C#%2C#%2C#",
        "data=%7B%22otp%22%3A%22######%22%7D",
        '{"1":"#","2":"#","3":"#","4":"#","5":"#","6":"#"}',
        "[" + ",".join(f'{{"at":{at},"digit":#}}' for at in range(6)) + "]",
        "".join(f'--b7\r\nContent-Disposition: form-data; name="d-{at}"\r\n\r\n#\r\n' for at in range(6)),
        "\n\x06######",
    ],
)
def test_a_code_is_found_however_it_is_cut(shape):
    old, new = (shape.replace("{", "{{").replace("}", "}}").replace("#", "{}").format(*x) for x in ("480913", "057726"))
    assert swap_code(old, "480913", "057726") == new
    assert hide_code(old, "480913", "#") == shape.replace("######", "#").replace("###", "#")


def test_a_code_sent_as_a_number_has_no_leading_zero():
    assert swap_code('{"otp":480913}', "480913", "057726") == '{"otp":57726}'
    assert swap_code('{"otp":57726}', "057726", "480913") == '{"otp":480913}'


def test_other_numbers_are_left_alone():
    text = "id=1480913&price=0.480913&key=a480913&n=4&m=8"
    assert swap_code(text, "480913", "057726") == text
