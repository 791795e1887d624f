import io
import os
import subprocess
import sys
import threading

from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.server.rpc import transport
from lsp_llm.server.rpc.transport import Outbox, read_messages
from tests.support.client import PATIENCE, frame


def read(data):
    return list(read_messages(io.BytesIO(data)))


@given(st.lists(st.binary()))
def test_any_bodies_come_back_whole(bodies):
    assert read(b"".join(map(frame, bodies))) == bodies


@given(st.binary())
def test_reading_recovers_after_noise(noise):
    assert read(noise + frame(b"{}"))[-1] == b"{}"


def test_headers_in_any_case_and_order():
    assert read(b"Content-Type: x\r\ncontent-length:2\r\n\r\n{}") == [b"{}"]


def test_a_body_cut_short_is_dropped():
    assert read(frame(b"{}")[:-1]) == []


def test_an_editor_that_never_reads_blocks_nothing_and_is_given_up(monkeypatch):
    monkeypatch.setattr(transport, "MAX_UNSENT_BYTES", 1 << 20)
    reading, writing = os.pipe()
    lost = threading.Event()
    outbox = Outbox(os.fdopen(writing, "wb", buffering=0), lost.set)
    outbox.write(b"x" * (1 << 19))
    assert outbox.behind
    assert not lost.is_set()
    for _ in range(3):
        outbox.write(b"x" * (1 << 19))
    assert lost.wait(PATIENCE)
    os.close(reading)


def test_prints_do_not_reach_the_protocols_stream():
    script = (
        "import os; from lsp_llm.server.rpc.transport import claim_stdio;"
        "_, out = claim_stdio(); print('python'); os.write(1, b'native'); out.write(b'lsp');"
        "out.flush()"
    )
    run = subprocess.run([sys.executable, "-c", script], input=b"", capture_output=True, check=True)
    assert run.stdout == b"lsp"
    assert b"native" in run.stderr
