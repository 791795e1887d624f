"""Measuring the CPU's and the GPU's speed, in a process of its own, and keeping the results."""

import importlib.util
import logging
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import filelock
from pydantic import ValidationError

from lsp_llm.config.paths import cache_dir
from lsp_llm.models import hardware, store
from lsp_llm.models.speed import GpuSpeed, Rates, Speed

TRIAL_MODULE = "lsp_llm.daemon.llama.trial"
TRIAL_SECONDS = 15
"""A trial takes about two. One that takes this long is given up."""
GPU_TRIAL_SECONDS = 180
"""A driver may take a minute to compile the engine's kernels for a new card."""
GLANCE_SECONDS = 0.1
RETRY_SECONDS = 900
"""After a trial that was disturbed, loads go without one for this long."""
WORTH_MEASURING_BYTES = 50_000_000
"""A smaller model is quick however it is run."""

R = TypeVar("R", bound=Rates)

log = logging.getLogger(__name__)


class Measurement(store.Record, frozen=True):
    """The last trial on one machine with one build of the engine."""

    taken_at: float
    speed: Speed | None
    """None if it failed, or other programs disturbed it."""


class GpuMeasurement(store.Record, frozen=True):
    """The same for the GPU."""

    taken_at: float
    speed: GpuSpeed | None
    """None if it failed, or the engine found no GPU."""


def machine_speed() -> Speed:
    """The kept measurement; else a new one, if the machine is quiet; else a guess."""
    file = measurement_file()
    if _is_due(store.read_record(file, Measurement)):
        _alone(lambda: _measure_if_quiet(file), patience=0)
    return kept_speed()


def measure_gpu() -> GpuSpeed | None:
    """A new measurement, with the memory that is free now."""
    if hardware.built_backends():
        _alone(_measure_gpu, patience=GPU_TRIAL_SECONDS)  # No guess could stand in for it.
    return kept_gpu_speed()


def gpu_speed(name: str) -> GpuSpeed | None:
    """The kept measurement of this GPU, or else a new one."""
    kept = store.read_record(gpu_measurement_file(), GpuMeasurement)
    speed = kept.speed if kept else None
    if _is_due(kept) or (speed and speed.name != name):
        speed = measure_gpu()
    return speed if speed and speed.name == name else None


def kept_gpu_speed() -> GpuSpeed | None:
    kept = store.read_record(gpu_measurement_file(), GpuMeasurement)
    return kept.speed if kept else None


def speed_for(model_bytes: int) -> Speed:
    """The same, but with no new measurement for a tiny model."""
    return machine_speed() if model_bytes >= WORTH_MEASURING_BYTES else kept_speed()


def kept_speed() -> Speed:
    """The kept measurement, or else a guess."""
    kept = store.read_record(measurement_file(), Measurement)
    return (kept and kept.speed) or Speed.guess(hardware.performance_cores())


def measurement_file() -> Path:
    """Its name changes with the processor, the cores that we may use, and the engine's build."""
    spec = importlib.util.find_spec("llama_cpp")
    folders = (spec and spec.submodule_search_locations) or []
    libraries = sorted(file for folder in folders for file in Path(folder).glob("lib/*ggml*"))
    identity = (
        (platform.machine(), hardware.processor_name(), sorted(hardware.cpu_features())),
        (hardware.performance_cores(), hardware.physical_cores()),
        [(file.name, file.stat().st_size) for file in libraries],
    )
    return cache_dir() / "speed" / f"{store.digest(repr(identity))}.json"


def gpu_measurement_file() -> Path:
    return measurement_file().with_suffix(".gpu.json")


def _is_due(kept: Measurement | GpuMeasurement | None) -> bool:
    return not kept or not (kept.speed or 0 <= time.time() - kept.taken_at < RETRY_SECONDS)


def _alone(measure: Callable[[], None], *, patience: float) -> None:
    """Does nothing if the cache cannot be written, or another process goes on measuring."""
    lock = measurement_file().with_suffix(".lock")
    with suppress(OSError):
        lock.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock, timeout=patience):
            measure()


def _measure_if_quiet(file: Path) -> None:
    load = hardware.OtherLoad()
    time.sleep(GLANCE_SECONDS)
    if load.is_quiet():
        speed = _run_trial(Speed, "CPU", TRIAL_SECONDS)
        store.write_record(file, Measurement(speed=speed, taken_at=time.time()))


def _measure_gpu() -> None:
    speed = _run_trial(GpuSpeed, "GPU", GPU_TRIAL_SECONDS)
    store.write_record(gpu_measurement_file(), GpuMeasurement(speed=speed, taken_at=time.time()))


def _run_trial(result: type[R], device: str, seconds: float) -> R | None:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", TRIAL_MODULE, device],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
            cwd=sys.prefix,  # A relative PYTHONPATH must not lead into the workspace.
            env={**hardware.ENGINE_ENVIRONMENT, **os.environ},
        )
        speed = result.model_validate_json(done.stdout)
    except (subprocess.SubprocessError, ValidationError):
        log.info("The %s's speed could not be measured now.", device)
        return None
    log.info("Measured the %s: %s", device, speed)
    return speed
