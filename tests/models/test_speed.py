"""When the machine is measured, and what is kept of it."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest

from harness.local_model import finish, local_model
from harness.tiny_models import tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.llama import gpus, model, trial
from lsp_llm.models import hardware, measurement
from lsp_llm.models.measurement import gpu_speed, machine_speed, measurement_file
from lsp_llm.models.speed import GpuSpeed, Speed

SAMPLE = Path(__file__).with_name("formats") / "speed-1.json"
ONE_LAYER = replace(trial.CPU_SHAPE, layers=1)
MEASURED = Speed(
    threads=1,
    flash_attention=True,
    further_row=0.25,
    further_wide_row=0.25,
    reading=9e10,
    writing=1e10,
)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    machine = SimpleNamespace(is_quiet=True, trial=Mock(return_value=MEASURED))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(measurement, "GLANCE_SECONDS", 0)
    monkeypatch.setattr(measurement, "_run_trial", machine.trial)
    monkeypatch.setattr(hardware.OtherLoad, "is_quiet", lambda _: machine.is_quiet)
    return machine


def guess():
    return Speed.guess(hardware.performance_cores())


def test_a_machine_is_measured_once_and_another_one_again(machine, monkeypatch):
    assert (machine_speed(), machine_speed(), machine.trial.call_count) == (MEASURED, MEASURED, 1)
    monkeypatch.setattr(hardware, "processor_name", lambda: "another")
    assert (machine_speed(), machine.trial.call_count) == (MEASURED, 2)


@pytest.mark.parametrize(
    ("old", "new", "trials"),
    [("", "", 0), ("}", "", 1), ('"threads": 1', '"threads": 0', 1), ('ion": 1', 'ion": 2', 1)],
)
def test_the_first_format_is_read_and_a_damaged_file_replaced(machine, old, new, trials):
    measurement_file().parent.mkdir(parents=True)
    measurement_file().write_text(SAMPLE.read_text().replace(old, new))
    assert (machine_speed(), machine.trial.call_count) == (MEASURED, trials)


def test_a_busy_machine_is_measured_only_once_it_is_quiet(machine):
    machine.is_quiet = False
    assert (machine_speed(), machine.trial.call_count) == (guess(), 0)
    machine.is_quiet = True
    assert machine_speed() == MEASURED


def test_a_disturbed_trial_is_tried_again_later_and_not_at_every_load(machine, monkeypatch):
    machine.trial.side_effect = [None, MEASURED]
    assert machine_speed() == machine_speed() == guess()
    monkeypatch.setattr(measurement, "RETRY_SECONDS", 0)
    assert machine_speed() == MEASURED


def test_a_cache_that_cannot_be_written_costs_no_trial(machine, tmp_path):
    (tmp_path / "cache").touch()
    assert (machine_speed(), machine.trial.call_count) == (guess(), 0)


@pytest.mark.parametrize(
    ("settings", "threads", "flash_attention"),
    [({}, 1, True), ({"threads": 3, "flash_attention": False}, 3, False)],
)
def test_a_model_runs_as_measured_unless_told_otherwise(
    machine, monkeypatch, tmp_path, settings, threads, flash_attention
):
    monkeypatch.setattr(measurement, "WORTH_MEASURING_BYTES", 0)
    with (
        patch.object(model, "Context", wraps=model.Context) as context,
        local_model(tiny_gguf(tmp_path / "tiny.gguf"), **settings) as loaded,
    ):
        assert context.call_args.kwargs == {"flash_attention": flash_attention}
        with patch.object(loaded._context, "use_threads") as use_threads:
            finish(loaded.evaluator.logits(Job(threads=loaded.settings.threads), (5, 6)))
        use_threads.assert_called_once_with(threads)


def test_the_real_trial_gives_a_speed_only_on_a_quiet_machine(machine, monkeypatch, capsys):
    for name, value in {"CPU_SHAPE": ONE_LAYER, "PROMPT": 128, "REPEATS": 1}.items():
        monkeypatch.setattr(trial, name, value)
    monkeypatch.setattr(hardware, "physical_cores", lambda: 1)
    trial.main("CPU")
    assert Speed.model_validate_json(capsys.readouterr().out).threads == 1
    machine.is_quiet = False
    with pytest.raises(SystemExit, match="busy"):
        trial.main("CPU")


def test_efficiency_cores_are_used_only_if_they_help(monkeypatch):
    monkeypatch.setattr(hardware, "performance_cores", lambda: 1)
    monkeypatch.setattr(hardware, "physical_cores", lambda: 2)
    monkeypatch.setattr(trial, "CPU_SHAPE", ONE_LAYER)
    monkeypatch.setattr(trial, "seconds_for", lambda *_, **__: 1)
    for with_both, threads in ((1.5, 1), (0.98, 1), (0.7, 2)):
        steps = {
            count: trial.BatchSeconds(single, 3 * single, 5 * single)
            for count, single in ((1, 1), (2, with_both))
        }
        monkeypatch.setattr(trial, "_batch_seconds", lambda _, count, steps=steps: steps[count])
        assert trial.measure().threads == threads


def test_a_gpus_first_format_is_read_and_another_card_measured_once(machine, monkeypatch):
    monkeypatch.setattr(hardware, "built_backends", lambda: {"cuda"})
    (file := measurement.gpu_measurement_file()).parent.mkdir(parents=True)
    file.write_bytes(SAMPLE.with_name("gpu-speed-1.json").read_bytes())
    kept = gpu_speed("A card")
    assert (kept.writing, kept.free_memory, machine.trial.call_count) == (1e11, 7 * 10**9, 0)
    machine.trial.return_value = new = kept.model_copy(update={"name": "Another"})
    assert (gpu_speed("Another"), gpu_speed("Another"), machine.trial.call_count) == (new, new, 1)


def test_the_trials_process_finds_no_gpu_and_is_not_started_at_every_load(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(hardware, "built_backends", lambda: {"cuda"})
    with patch.object(measurement, "_run_trial", wraps=measurement._run_trial) as run:
        assert (gpu_speed("No such card"), gpu_speed("No such card")) == (None, None)
    assert run.call_count == 1


@pytest.mark.parametrize(("is_integrated", "free"), [(False, 6), (True, 5)])
def test_the_real_trial_of_a_gpu_with_the_cpu_in_its_place(
    monkeypatch, capsys, is_integrated, free
):
    monkeypatch.setattr(trial, "GPU_SHAPE", ONE_LAYER)
    monkeypatch.setattr(trial, "sys", SimpleNamespace(platform="linux", stdout=trial.sys.stdout))
    monkeypatch.setattr(gpus, "usable", lambda: 2 * [gpus.Device("Ré", is_integrated, 4, 3)])
    monkeypatch.setattr(hardware, "available_memory", lambda: 5)
    trial.main("GPU")
    speed = GpuSpeed.model_validate_json(capsys.readouterr().out)
    assert (speed.name, speed.memory, speed.free_memory) == ("Ré, Ré", 8, free)
