import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.browser.pdf.answers import framing_rules, is_pdf, name_of


@pytest.mark.parametrize(
    ("path", "status", "headers", "expected"),
    [
        ("/a", 200, {"content-type": "Application/PDF; charset=binary"}, "yes"),
        ("/a", 200, {"content-type": "application/pdf", "content-disposition": "ATTACHMENT; filename=a"}, "no"),
        ("/a.pdf", 302, {"content-type": "application/pdf"}, "no"),
        ("/a.pdf", 200, {"content-type": "application/octet-stream"}, "no"),
        ("/a.pdf", 200, {"content-type": "text/html"}, "maybe"),
        ("/a", 200, {"content-type": "text/html", "content-length": "9"}, "no"),
        ("/a", 200, {"content-type": "text/plain", "content-length": "9"}, "maybe"),
        ("/a", 200, {"content-type": "text/plain"}, "no"),
        ("/a", 200, {}, "maybe"),
        ("/a", 200, {"content-length": "900000000"}, "no"),
    ],
)
def test_which_answers_are_taken(path, status, headers, expected):
    assert is_pdf(f"https://a.test{path}", status, headers) == expected


@pytest.mark.parametrize(
    ("path", "disposition", "expected"),
    [
        ("/My%20ticket.PDF?x=1", "inline", "My ticket.PDF"),
        ("/report.aspx", "inline", "report.pdf"),
        ("/invoices/17/", "inline", "17.pdf"),
        ("/", "inline", "document.pdf"),
        ("/a", 'inline; filename="../../b.pdf"', "b.pdf"),
        ("/a", "inline; filename=r.pdf; filename*=UTF-8''r%C3%A9.pdf", "ré.pdf"),
    ],
)
def test_names(path, disposition, expected):
    assert name_of(f"https://a.test{path}", {"content-disposition": disposition}) == expected


@given(st.lists(st.sampled_from(["filename", "*", "=", ";", "'", '"', "%", "utf-8", "é", "/", "0", " "])).map("".join))
def test_any_disposition_gives_a_plain_name(disposition):
    name = name_of("https://a.test/a", {"content-disposition": f"inline; {disposition}"})
    assert name.endswith(".pdf")
    assert "/" not in name


def test_who_may_frame_it_is_kept():
    headers = {"x-frame-options": "DENY", "content-security-policy": "img-src 'none'; frame-ancestors 'self'", "a": "b"}
    assert framing_rules(headers) == {"x-frame-options": "DENY", "content-security-policy": "frame-ancestors 'self'"}
