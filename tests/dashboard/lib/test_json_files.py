import base64
import json

import pytest
from pydantic import TypeAdapter, ValidationError

from dashboard.lib import json_files
from dashboard.lib.spools import Spool, rewound

TEXT = 'a "b" \\ \n é 😀 \\u0041 ,"content":" ' * 3


@pytest.fixture(autouse=True)
def short_is_long(monkeypatch):
    monkeypatch.setattr(json_files, "CHUNK_BYTES", 20)


def read(text, size=7):
    body = text.encode()
    return json_files.read_object(body[at : at + size] for at in range(0, len(body), size))


@pytest.mark.parametrize("escaped", [True, False])
def test_a_files_content_is_the_same_wherever_the_body_is_cut(escaped):
    others = {"message": TEXT, "params": {"content": TEXT}, "small": {"name": "a", "content": "é"}}
    for size in range(1, 30):
        found = read(json.dumps({"files": [{"content": TEXT, "path": "a"}], **others}, ensure_ascii=escaped), size)
        assert rewound(found.pop("files")[0]["content"]).read().decode() == TEXT
        assert found == others


@pytest.mark.parametrize("rest", ['"', "", '\\x"}', '\\u12"}', '\n"}', '"} x', "\\"])
def test_malformed_json_is_refused(rest):
    with pytest.raises(ValueError, match=r"malformed|Expecting|Invalid|Extra"):
        read('{"path": "a", "content": "' + "x" * 50 + rest)


def test_base64_is_decoded_across_chunks_and_line_ends():
    content, field = bytes(range(256)) * 5000, TypeAdapter(json_files.Base64Content)
    assert field.validate_python(Spool([base64.encodebytes(content)])).read() == content
    assert field.json_schema() == {"type": "string", "format": "base64"}
    with pytest.raises(ValidationError):
        field.validate_python(Spool([b"abcde"]))
