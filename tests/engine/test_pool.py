import asyncio

import psutil

from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Generation, Status


def test_an_idle_model_leaves_memory_and_comes_back(tmp_path):
    settings = Settings.model_validate(
        {
            "completion": {"model": str(tiny_gguf(tmp_path / "tiny.gguf"))},
            # Shorter than a load or a request.
            "engine": {"unload_after_minutes": 0.001, "shared": False},
        }
    )

    async def use_twice():
        unloaded = asyncio.Event()
        engines = Engines(settings, lambda _, change: change == Status("idle") and unloaded.set())
        others = set(psutil.Process().children())
        for _ in range(2):
            unloaded.clear()
            request = Generation(("x",), max_tokens=200, min_tokens=200)
            result = await engines.for_role("completion").generate(request)
            assert result.usage.completion_tokens == 200
            daemons = set(psutil.Process().children()) - others
            await unloaded.wait()
            assert engines.for_role("completion").status == Status("idle")
            while any(each.is_running() for each in daemons):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        await engines.close()

    asyncio.run(use_twice())
