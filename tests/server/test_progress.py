import asyncio
from concurrent.futures import Future
from types import SimpleNamespace

from lsp_llm.server import progress
from lsp_llm.server.editor import Editor
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.tasks import Tasks


def sent_for(fractions, editor, *, is_answered=True):
    """The kind and the percentage of each notification."""
    sent, created = [], Future()
    if is_answered:
        created.set_result(None)
    connection = SimpleNamespace(
        window_work_done_progress_create=lambda _: created,
        progress=lambda params: sent.append(params.value),
        outbox=SimpleNamespace(behind=False),
    )

    async def work():
        session = SimpleNamespace(editor=editor, connection=connection, tasks=Tasks(sent.append))
        with ProgressBar(session, "Work") as bar:
            for fraction in fractions:
                bar.report("", fraction)
                for _ in range(10):
                    await asyncio.sleep(0)

    asyncio.run(work())
    return [(value.kind, getattr(value, "percentage", None)) for value in sent]


def test_a_percentage_that_appears_or_falls_starts_a_new_bar(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    sent = sent_for([None, 0.5, 1, 0.25], Editor(progress=True))
    assert [each for each in sent if each != ("report", None)] == [
        *[("begin", None), ("end", None)],
        *[("begin", 50), ("report", 100), ("end", None)],
        *[("begin", 25), ("end", None)],
    ]


def test_helix_gets_the_end_before_any_later_message_however_slowly_it_answers():
    sent = sent_for([None], Editor(progress=True, name="helix"), is_answered=False)
    assert sent[-1] == ("end", None)
