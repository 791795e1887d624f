"""Measuring the machine's speed once, in a process of its own, and keeping the result."""

import importlib.util
import logging
import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import filelock
from pydantic import ValidationError

from lsp_llm.config.paths import cache_dir
from lsp_llm.models import hardware, store
from lsp_llm.models.speed import Speed

TRIAL_MODULE = "lsp_llm.daemon.llama.trial"
TRIAL_SECONDS = 15
"""A trial takes about two. One that takes this long is given up."""
GLANCE_SECONDS = 0.1
RETRY_SECONDS = 900
"""After a trial that was disturbed, loads go without one for this long."""
WORTH_MEASURING_BYTES = 50_000_000
"""A smaller model is quick however it is run."""

log = logging.getLogger(__name__)


class Measurement(store.Record, frozen=True):
    """The last trial on one machine with one build of the engine."""

    taken_at: float
    speed: Speed | None
    """None if it failed, or other programs disturbed it."""


def machine_speed() -> Speed:
    """The kept measurement; else a new one, if the machine is quiet; else a guess."""
    file = measurement_file()
    with suppress(OSError):  # The cache cannot be written, or another process is measuring.
        if _is_due(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(file.with_suffix(".lock"), timeout=0):
                _measure_if_quiet(file)
    return kept_speed()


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


def _is_due(file: Path) -> bool:
    kept = store.read_record(file, Measurement)
    return not kept or not (kept.speed or 0 <= time.time() - kept.taken_at < RETRY_SECONDS)


def _measure_if_quiet(file: Path) -> None:
    load = hardware.OtherLoad()
    time.sleep(GLANCE_SECONDS)
    if load.is_quiet():
        store.write_record(file, Measurement(speed=_run_trial(), taken_at=time.time()))


def _run_trial() -> Speed | None:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", TRIAL_MODULE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TRIAL_SECONDS,
            check=True,
            cwd=sys.prefix,  # A relative PYTHONPATH must not lead into the workspace.
            env={**hardware.ENGINE_ENVIRONMENT, **os.environ},
        )
        speed = Speed.model_validate_json(done.stdout)
    except (subprocess.SubprocessError, ValidationError):
        log.info("The machine's speed could not be measured now, so it is guessed.")
        return None
    log.info("Measured this machine: %s", speed)
    return speed
