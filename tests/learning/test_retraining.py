import asyncio
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import pytest

from lsp_llm.config.settings import Settings
from lsp_llm.errors import RequestError, UserError
from lsp_llm.learning import history
from lsp_llm.learning.adapter_folder import ACTIVE, activate
from lsp_llm.learning.history import Batch, Entry
from lsp_llm.learning.retrain import TrainingParameters, retrain, trainable
from lsp_llm.learning.training import Trained, TrainingExample
from lsp_llm.server.features import learning


class Worsening:
    def __init__(self, folder):
        self.folder = folder

    async def adapter_folder(self):
        return self.folder

    async def learned(self):
        return None

    async def train(self, request, on_progress):
        self.examples = request.examples
        return Trained(b"new", 3, loss_before=1, loss_after=2, held_out=4, bias_left_out=False)


def run(folder, **parameters):
    examples = [TrainingExample("a", "b")]
    return asyncio.run(
        retrain(Worsening(folder), examples, TrainingParameters(**parameters), print)
    )


def test_what_is_worse_is_activated_only_by_force(tmp_path):
    activate(tmp_path, b"old")
    assert "nothing changed" in run(tmp_path).message
    assert (tmp_path / ACTIVE).read_bytes() == b"old"
    assert run(tmp_path, force=True).activated
    assert (tmp_path / ACTIVE).read_bytes() == b"new"


def test_a_training_holds_little_more_of_the_history_than_it_learns(tmp_path):
    prefix = "total = first + second\n" * 40
    history.store(Batch(added={str(n): Entry(prefix, f"x = {n}") for n in range(2000)}))
    engine = Worsening(tmp_path)

    def learn():
        asyncio.run(retrain(engine, None, TrainingParameters(max_examples=150), print))

    learn()
    tracemalloc.start()
    try:
        learn()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [each.answer for each in engine.examples] == [f"x = {n}\n" for n in range(150)]
    assert peak < 1000 * len(prefix)


def test_an_adapter_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="make the folder writable"):
        run(tmp_path / "file" / "adapters", force=True)


def test_an_engine_without_logits_cannot_be_trained():
    with pytest.raises(RequestError, match="cannot be trained"):
        trainable(object())


def test_retraining_in_idle_time_after_every_third_acceptance(monkeypatch):
    monkeypatch.setattr(learning, "IDLE_SECONDS", 0)
    server = SimpleNamespace(
        settings=Settings.model_validate({"learning": {"retrain_after": 3}}),
        counters=Counter(),
        tasks=SimpleNamespace(spawn=asyncio.create_task),
    )
    trained_at = []

    async def train():
        trained_at.append(server.counters["accepted"])

    async def accept_seven():
        when_idle = learning.IdleRetraining(server, train)
        for _ in range(7):
            server.counters["accepted"] += 1
            when_idle.edited()
            when_idle.edited()
            for _ in range(5):
                await asyncio.sleep(0.001)

    asyncio.run(accept_seven())
    assert trained_at == [3, 6]
