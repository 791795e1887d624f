"""The checks behind `doctor`."""

import time
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any, get_args

from lsp_llm.cli.engines import loaded_engines
from lsp_llm.cli.installation import engine_command
from lsp_llm.config import paths
from lsp_llm.config.answers import stored_answers
from lsp_llm.config.settings import LocalModel, RemoteModel, Role, Settings
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.local.wire import Build
from lsp_llm.engine.pool import edit_model, is_remote
from lsp_llm.engine.protocol import Conversation, Generated, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.engine.remote.connection import SERVICES
from lsp_llm.engine.remote.service import Service
from lsp_llm.errors import ModelError, UserError
from lsp_llm.models import hardware
from lsp_llm.models.presets import PRESETS

SAMPLE = "".join(f"def times_{n}(x):\n    return x * {n}\n\n\n" for n in range(2, 10))
SLOWEST_USEFUL_TOKENS_PER_SECOND = 10
GREETING_TOKENS = 8
# The processor's flag, and llama.cpp's name for a build that uses it.
VECTOR_INSTRUCTIONS = {"avx2": "AVX2", "avx512f": "AVX512", "asimddp": "DOTPROD"}
INSTALLABLE_BACKENDS = ("cuda", "metal", "vulkan")


async def examine(settings: Settings) -> dict[str, Any]:
    features, gpus = hardware.cpu_features(), hardware.gpus()
    report: dict[str, Any] = {
        "files": {
            "settings": str(paths.config_file()),
            "data": str(paths.data_dir()),
            "logs": str(paths.state_dir()),
        },
        "machine": {
            "cores": hardware.physical_cores(),
            "free_memory_mb": hardware.available_memory() >> 20,
            "vector_instructions": sorted(features & VECTOR_INSTRUCTIONS.keys()),
            "gpus": [gpu.name for gpu in gpus],
        },
    }
    advice, errors = [], []
    if any(answer.decision == "waiting" for answer in stored_answers()):
        advice.append("Settings from an editor wait until you confirm them. Run `lsp-llm trust`.")
    try:
        report |= await _time_a_completion(settings)
        if 0 < report["completion"]["tokens_per_second"] < SLOWEST_USEFUL_TOKENS_PER_SECOND:
            advice.append("This model is too slow here to keep up with typing. Try a smaller one.")
    except UserError as error:
        errors.append(str(error))
    remote = {role for role in get_args(Role) if is_remote(settings, role)}
    # No preset thinks, so none is downloaded just to be asked.
    if "chat" in remote or settings.chat.model not in ("auto", *PRESETS):
        try:
            report["chat"] = await _ask_the_chat_model(settings)
        except UserError as error:
            errors.append(str(error))
    editing = edit_model(settings)
    if editing and (name := settings.next_edit.model):
        try:
            report["edit_model"] = await _time_a_completion(_completing(settings, name, editing))
        except UserError as error:
            errors.append(f"next_edit.model: {error}")
    if len(remote) < len(get_args(Role)) or isinstance(editing, LocalModel):
        if hardware.under_rosetta():
            advice.append(
                "This Python is built for Intel and runs under Rosetta. "
                "Install lsp-llm with an arm64 Python, and it can use the GPU."
            )
        if find_spec("llama_cpp"):
            report |= await _check_the_build(settings, features, gpus, advice, errors)
        else:
            advice.append(
                "llama-cpp-python is not installed, so only remote models can be used. "
                f"To install it: {engine_command()}"
            )
    return report | {"advice": advice, "errors": list(dict.fromkeys(errors))}


def _completing(settings: Settings, name: str, model: LocalModel | RemoteModel) -> Settings:
    """The settings with another model for completion."""
    completion = settings.completion.model_copy(update={"model": name})
    return settings.model_copy(update={"completion": completion, "models": {name: model}})


async def _check_the_build(
    settings: Settings,
    features: set[str],
    gpus: list[hardware.Gpu],
    advice: list[str],
    errors: list[str],
) -> dict[str, Any]:
    host = Host(shared=settings.engine.shared)
    try:
        build, daemon = await host.describe_build(), await host.describe_daemon()
    except UserError as error:
        errors.append(str(error))
        return {}
    finally:
        await host.close()
    advice += build_advice(build, features, gpus)
    if settings.engine.shared and not daemon.address:
        advice.append(
            f"Each window loads its own model, as no daemon can be shared. Check that "
            f"{paths.state_dir() / 'daemon'} can be made, and is a folder for you alone."
        )
    return {
        "engine": asdict(build) | {"gpus": list(build.gpus)},
        "daemon": {
            "shared": daemon.address is not None,
            "address": daemon.address,
            "pid": daemon.pid,
            "other_clients": daemon.clients - 1,
            "models": list(daemon.models),
            "memory_mb": daemon.memory_mb,
        },
    }


def build_advice(build: Build, cpu_features: set[str], gpus: list[hardware.Gpu]) -> list[str]:
    """What would make the engine faster, with the command that does it."""
    if build.gpus:
        return []
    advice = []
    if gpus:
        backend = next(name for name in gpus[0].backends if name in INSTALLABLE_BACKENDS)
        command = engine_command("--backend", backend)
        advice.append(f"The engine does not use the {gpus[0].name}. For one that does: {command}")
    unused = [
        name
        for flag, name in VECTOR_INSTRUCTIONS.items()
        if flag in cpu_features and f"{name} = 1" not in build.features
    ]
    if unused:
        command = engine_command("--backend", "cpu", "--engine-index", "none")
        advice.append(
            f"The engine does not use this processor's {' or '.join(unused)}. "
            f"To compile one that does: {command}"
        )
    return advice


async def _time_a_completion(settings: Settings) -> dict[str, Any]:
    began = time.perf_counter()
    async with loaded_engines(settings, "completion") as engines:
        seconds = round(time.perf_counter() - began, 1)
        engine = engines.for_role("completion")
        info = await engine.load()
        prompt = SAMPLE[-info.n_ctx // 2 :] + "def"
        # Few services take min_tokens.
        request = Generation((prompt,), max_tokens=16, min_tokens=0 if info.remote else 16)
        result = await engine.generate(request)
    return {
        "model": asdict(info) | {"load_seconds": seconds},
        "completion": asdict(result.usage) | asdict(result.timings),
    }


async def _ask_the_chat_model(settings: Settings) -> dict[str, Any]:
    """A few tokens will do, unless they all go on thinking. Then it gets as many as a chat."""
    question = Conversation((Message("user", "Say hello."),))
    async with loaded_engines(settings, "chat") as engines:
        engine = engines.for_role("chat")
        room = min(settings.chat.max_tokens, (await engine.load()).n_ctx // 2)
        for limit in sorted({min(GREETING_TOKENS, room), room}):
            result = await engine.generate(Generation(question, max_tokens=limit))
            if not _only_thought(result):
                return asdict(result.usage) | asdict(result.timings)
    raise ModelError(
        f"The chat model only thought, and gave no answer to a greeting in {room:,} tokens. "
        f"Raise chat.max_tokens{'' if room == settings.chat.max_tokens else ' and n_ctx'}, or "
        f"{_way_to_think_less(settings)}."
    )


def _only_thought(result: Generated) -> bool:
    """Most services keep the thinking to themselves, so it shows only as tokens spent."""
    has_written = result.finish_reason == "length" or bool(result.text.strip())
    return has_written and not without_thinking(result.text).strip()


def _way_to_think_less(settings: Settings) -> str:
    model = settings.models.get(settings.chat.model)
    service = SERVICES[model.provider] if isinstance(model, RemoteModel) else Service
    return service.advice_to_think_less
