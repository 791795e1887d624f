"""The threads and the batches of a step, on a simulated machine."""

from types import SimpleNamespace

import pytest

from lsp_llm.daemon.llama import pace
from lsp_llm.daemon.llama.native import MAX_BATCH
from lsp_llm.daemon.llama.pace import FreeCores, StepSize
from lsp_llm.models import hardware

CORES = 4


class Machine:
    def __init__(self, monkeypatch, load_file):
        self.load_file = load_file
        self._now = self._ours = self._idle = 0.0
        clocks = SimpleNamespace(monotonic=lambda: self._now, process_time=lambda: self._ours)
        monkeypatch.setattr(hardware, "time", clocks)
        monkeypatch.setattr(pace, "physical_cores", lambda: CORES)
        monkeypatch.setattr(pace, "LOAD_AVERAGE", load_file)
        monkeypatch.setattr(hardware.OtherLoad, "_idled", lambda _: self._idle)

    def run(self, seconds, *, ours, others):
        self._now += seconds
        self._ours += seconds * ours
        self._idle += seconds * (CORES - ours - others)
        self.load_file.write_text(f"1.00 1.00 1.00 {1 + others}/211 4711\n")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    return Machine(monkeypatch, tmp_path / "loadavg")


@pytest.mark.parametrize(("ours", "others", "threads"), [(4, 0, 4), (3, 1, 3), (0, 4, 1)])
def test_cores_that_others_use_are_left_to_them(machine, ours, others, threads):
    cores = FreeCores()
    machine.run(0.5, ours=ours, others=others)
    assert cores.count() == threads


def test_load_is_noticed_during_a_long_step(machine):
    cores = FreeCores()
    machine.run(30, ours=2, others=2)
    assert cores.count() == 2


def test_a_burst_that_has_ended_costs_no_threads(machine):
    cores = FreeCores()
    machine.run(0.5, ours=0, others=4)
    machine.run(0.01, ours=0, others=0)
    assert cores.count() == CORES


def test_a_build_during_a_rest_costs_no_threads_without_linux(machine):
    cores = FreeCores()
    machine.run(600, ours=0, others=4)
    machine.load_file.unlink()
    assert cores.count() == CORES


def test_a_remainder_joins_the_last_long_step_within_the_batch():
    steps = StepSize()
    assert (steps.tokens(short=False), steps.last_tokens(short=False)) == (64, 127)
    assert steps.last_tokens(short=True) == steps.tokens(short=True)
    steps.record(64, 0.001, short=False)
    assert steps.last_tokens(short=False) == MAX_BATCH
