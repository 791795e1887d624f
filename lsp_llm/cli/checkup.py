"""The checks behind `doctor`."""

import time
from dataclasses import asdict
from typing import Any

from lsp_llm.cli.engines import loaded_engines
from lsp_llm.config import paths
from lsp_llm.config.settings import Settings
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.local.wire import Build
from lsp_llm.engine.protocol import Generation
from lsp_llm.errors import UserError
from lsp_llm.models import hardware

SAMPLE = "".join(f"def times_{n}(x):\n    return x * {n}\n\n\n" for n in range(2, 10))
SLOWEST_USEFUL_TOKENS_PER_SECOND = 10
# The processor's flag, and llama.cpp's name for a build that uses it.
VECTOR_INSTRUCTIONS = {"avx2": "AVX2", "avx512f": "AVX512", "asimddp": "DOTPROD"}
REBUILD = "Reinstall llama-cpp-python from source"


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
    try:
        report |= await _time_a_completion(settings)
        if report["completion"]["tokens_per_second"] < SLOWEST_USEFUL_TOKENS_PER_SECOND:
            advice.append("This model is too slow here to keep up with typing. Try a smaller one.")
    except UserError as error:
        errors.append(str(error))
    host = Host()
    try:
        build = await host.describe_build()
        report["engine"] = asdict(build) | {"gpus": list(build.gpus)}
        advice += build_advice(build, features, gpus)
    except UserError as error:
        errors.append(str(error))
    finally:
        await host.close()
    return report | {"advice": advice, "errors": list(dict.fromkeys(errors))}


def build_advice(build: Build, cpu_features: set[str], gpus: list[hardware.Gpu]) -> list[str]:
    advice = [
        f"The engine does not use this processor's {name}. {REBUILD} on this machine."
        for flag, name in VECTOR_INSTRUCTIONS.items()
        if flag in cpu_features and f"{name} = 1" not in build.features
    ]
    if gpus and not build.gpus:
        flag = f"-DGGML_{gpus[0].backends[0].upper()}=ON"
        advice.append(
            f"The engine does not use the {gpus[0].name}. {REBUILD} with CMAKE_ARGS={flag}."
        )
    return advice


async def _time_a_completion(settings: Settings) -> dict[str, Any]:
    began = time.perf_counter()
    async with loaded_engines(settings, "completion") as engines:
        seconds = round(time.perf_counter() - began, 1)
        engine = engines.for_role("completion")
        info = await engine.load()
        prompt = SAMPLE[-info.n_ctx // 2 :] + "def"
        result = await engine.generate(Generation((prompt,), max_tokens=16, min_tokens=16))
    return {
        "model": asdict(info) | {"load_seconds": seconds},
        "completion": asdict(result.usage) | asdict(result.timings),
    }
