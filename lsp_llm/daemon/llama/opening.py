"""Loading a model: on a GPU that works and is the faster device, and otherwise on the CPU."""

import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.llama import gpus
from lsp_llm.daemon.llama.model import Model
from lsp_llm.daemon.llama.pace import FreeCores
from lsp_llm.errors import ModelError
from lsp_llm.models import gguf_file, measurement
from lsp_llm.models.progress import Notice

ALL_LAYERS = -1

log = logging.getLogger(__name__)
_cores = cache(FreeCores)


@dataclass(frozen=True)
class Opened:
    """A loaded model, and what each of its users is told of it."""

    model: Model
    device: str
    notices: tuple[Notice, ...] = ()


def open_model(path: Path, settings: LocalModel) -> Opened:
    """What one client's settings say of prompts is left out, since others will use it too."""
    cores, notices = _cores(), []
    settings = settings.model_copy(update={"fim": "none", "chat_template": None})
    devices = gpus.usable() if settings.n_gpu_layers else []
    if devices and (settings.n_gpu_layers != ALL_LAYERS or _is_faster(devices, path)):
        try:
            return Opened(Model(path, settings, cores), gpus.name_of(devices))
        except ModelError as error:
            notices.append(Notice(f"Using the CPU, since the GPU failed: {error}"))
    on_cpu = settings.model_copy(update={"n_gpu_layers": 0})
    return Opened(Model(path, on_cpu, cores), "CPU", tuple(notices))


def _is_faster(devices: list[gpus.Device], path: Path) -> bool:
    """Than the CPU. Without a measurement, a card is taken to be, and integrated graphics not."""
    files = filter(Path.exists, gguf_file.parts(path))  # Loading names what is missing.
    name, size = gpus.name_of(devices), sum(part.stat().st_size for part in files)
    speed = measurement.gpu_speed(name) if size >= measurement.WORTH_MEASURING_BYTES else None
    is_faster = (
        speed.outruns(measurement.machine_speed()) if speed else not devices[0].is_integrated
    )
    if not is_faster:
        log.info("The %s is left unused, since it is not known to be faster than the CPU.", name)
    return is_faster
