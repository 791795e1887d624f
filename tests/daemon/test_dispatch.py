"""What each client brings to a model that all of them share."""

from concurrent.futures import Future
from unittest.mock import patch

from harness.local_model import finish
from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.dispatch import Dispatch
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.llama.native import Context
from lsp_llm.engine.local.wire import DescribeDaemon, Load, Submit, Unload
from lsp_llm.engine.protocol import Generation


def test_each_client_s_jobs_run_on_the_threads_of_its_own_settings(tmp_path):
    path, dispatch = tiny_gguf(tmp_path / "tiny.gguf"), Dispatch(None, lambda: 2)
    threads = {"an editor": 3, "a command": 1}

    def start(client, request):
        return dispatch.start(client, Job(), Submit(1, request))

    for client, count in threads.items():
        settings = LocalModel(source=str(path), n_gpu_layers=0, threads=count)
        for event in start(client, Load("tiny", path, settings)):
            if isinstance(event, Future):
                event.result()
    assert finish(start("a command", DescribeDaemon()))[1].models == (str(path),)
    for client, count in threads.items():
        with patch.object(Context, "use_threads") as use_threads:
            finish(start(client, Generation((client,), max_tokens=2)))
        assert {call.args for call in use_threads.call_args_list} == {(count,)}
        finish(start(client, Unload()))
