"""Classifies a server's socket message, to tell whether more will follow."""

from typing import Literal

from agentcore.security.gate.protocols.binary import read_protobuf
from agentcore.security.gate.protocols.envelopes import open_envelope

Answer = Literal["housekeeping", "working", "finished", "content"]
_LONGEST_SIGNAL = 4000  # bytes
_STREAMLIT = {"4": "working", "6": "finished"}  # the fields new_session and script_finished
_SHINY = {b'{"busy":"busy"}': "working", b'{"busy":"idle"}': "finished"}


def read_answer(data: bytes, url: str) -> Answer:
    if len(data) > _LONGEST_SIGNAL:
        return "content"
    signal = _SHINY.get(data.replace(b" ", b""))
    if "/_stcore/stream" in url and data and (body := read_protobuf(data, "")):
        signal = next((_STREAMLIT[number] for number in body.document if number in _STREAMLIT), None)
    if signal:
        return "working" if signal == "working" else "finished"
    is_housekeeping = data in (b"2", b"3") or all(packet.housekeeping for packet in open_envelope(data, url))
    return "housekeeping" if is_housekeeping else "content"
