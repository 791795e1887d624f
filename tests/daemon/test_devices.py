"""Which device a model runs on, and what follows when it fails. The CPU stands in for a GPU."""

from concurrent.futures import Future, wait
from types import SimpleNamespace

import pytest

from harness.llama_source import source_dir
from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.dispatch import Dispatch
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.llama import gpus, native
from lsp_llm.daemon.llama.opening import open_model
from lsp_llm.engine.local.wire import Load, Submit, Unload
from lsp_llm.engine.protocol import Generation
from lsp_llm.errors import ModelError
from lsp_llm.models import measurement
from lsp_llm.models.progress import Notice
from lsp_llm.models.speed import GpuSpeed, Speed

METAL_SAYS = "error: command buffer %d failed with status %d"
QUESTION = Generation(("def",), max_tokens=6)


@pytest.fixture
def path(tmp_path):
    return tiny_gguf(tmp_path / "tiny.gguf", context_length=8192)


@pytest.mark.parametrize("kind", ["_DISCRETE_GPU", "_INTEGRATED_GPU"])
def test_ggml_describes_the_devices_of_the_pinned_build(monkeypatch, kind):
    monkeypatch.setattr(native.llama_cpp, "llama_supports_gpu_offload", lambda: True)
    monkeypatch.setattr(gpus, kind, 0)
    [processor] = gpus.usable()
    assert processor.name.strip() and processor.is_integrated == (kind == "_INTEGRATED_GPU")
    assert 0 < processor.free_memory <= processor.memory


@pytest.mark.parametrize(
    ("is_integrated", "times_the_cpu", "layers", "device"),
    [
        (True, 0.3, -1, "CPU"),
        (True, 2, -1, "GPU"),
        (False, 0.5, -1, "CPU"),
        (True, None, -1, "CPU"),
        (False, None, -1, "GPU"),
        (True, 0.3, 99, "GPU"),
        (False, 9, 0, "CPU"),
    ],
)
def test_the_faster_device_is_used_unless_layers_are_counted_out(
    monkeypatch, path, is_integrated, times_the_cpu, layers, device
):
    cpu, sizes = Speed.guess(1), {"name": "GPU", "memory": 1, "free_memory": 1}
    speed = times_the_cpu and GpuSpeed(
        reading=times_the_cpu * cpu.reading, writing=times_the_cpu * cpu.writing, **sizes
    )
    monkeypatch.setattr(gpus, "usable", lambda: [gpus.Device("GPU", is_integrated, 1, 1)])
    monkeypatch.setattr(measurement, "WORTH_MEASURING_BYTES", 0)
    monkeypatch.setattr(measurement, "machine_speed", lambda: cpu)
    monkeypatch.setattr(measurement, "gpu_speed", lambda _: speed)
    opened = open_model(path, LocalModel(source=str(path), n_gpu_layers=layers))
    opened.model.close()
    assert (opened.device, opened.model.weights.on_cpu) == (device, device == "CPU")


@pytest.fixture
def metal(monkeypatch):
    """Fails as ggml-metal-context.m does: in the log at first, and then every later batch.

    `fails(count)` says whether a batch of so many tokens does.
    """
    metal = SimpleNamespace(fails=lambda count: False, batches=[], broken=set())
    decode, llama_decode = native.Context.decode, native.llama_cpp.llama_decode

    def on_metal(context, *arguments):
        metal.context = None if context._weights.on_cpu else context
        return decode(context, *arguments)

    def evaluate(handle, batch):
        if metal.context in metal.broken:
            return -3
        if metal.context:
            metal.batches.append(batch.n_tokens)
            if metal.fails(batch.n_tokens):
                metal.broken.add(metal.context)
                native._remember_errors(4, (METAL_SAYS % (0, 5)).encode(), None)
                return 0
        return llama_decode(handle, batch)

    monkeypatch.setattr(gpus, "usable", lambda: [gpus.Device("Metal", False, 1, 1)])
    monkeypatch.setattr(native.Context, "decode", on_metal)
    monkeypatch.setattr(native.llama_cpp, "llama_decode", evaluate)
    return metal


@pytest.fixture
def start(metal, path):
    """Starts a request of one of two windows, which share a model."""
    dispatch = Dispatch(None, lambda: 2)

    def start(request, window=0):
        return dispatch.start(window, Job(), Submit(1, request))

    for window in range(2):
        settings = LocalModel(source=str(path), n_gpu_layers=-1, threads=1)
        assert run(start(Load("tiny", path, settings), window))[0].device == "Metal"
    yield start
    for window in range(2):
        run(start(Unload(), window))


def run(steps):
    """A job's result and its notices."""
    notices = []
    while True:
        try:
            event = next(steps)
        except StopIteration as done:
            return done.value, notices
        if isinstance(event, Future):
            wait([event])
        elif isinstance(event, Notice):
            notices.append(event.message)


def test_metal_reports_a_failure_in_the_words_that_we_look_for():
    source = source_dir() / "vendor/llama.cpp/ggml/src/ggml-metal/ggml-metal-context.m"
    assert f'GGML_LOG_ERROR("%s: {METAL_SAYS}' in source.read_text("utf-8")


def test_kernels_are_compiled_while_the_model_loads(start, metal):
    assert {1, 64} <= set(metal.batches)


def test_a_failed_batch_is_never_used_and_the_gpu_gets_the_model_again(start, metal):
    expected = run(start(QUESTION))[0].text
    for failures in (1, 2):
        run(start(Generation(("another prompt",), max_tokens=1)))
        metal.fails = lambda _, failures=failures: len(metal.broken) < failures
        answer, notices = run(start(QUESTION))
        assert (answer.text, notices, len(metal.broken)) == (expected, [], failures)
        assert metal.context


def test_after_a_second_failure_every_window_is_on_the_cpu_and_told_once(start, metal):
    long = Generation(("x" * 5000,), max_tokens=1)  # It fits only the context of a GPU.
    metal.fails = lambda count: count > 64
    answer, [notice] = run(start(long))
    assert answer.usage.prompt_tokens == 5000 and notice.startswith("Using the CPU")
    assert [run(start(QUESTION, window))[1] for window in (0, 1, 1)] == [[], [notice], []]
    assert (len(metal.broken), metal.context) == (2, None)


def test_an_answer_that_has_begun_on_the_old_model_ends_with_an_error(start, metal):
    begun = start(Generation(("a",), max_tokens=50), window=1)
    while not isinstance(next(begun), str):
        pass
    metal.fails = lambda _: not metal.broken
    assert run(start(QUESTION))[0].usage.completion_tokens == 6
    with pytest.raises(ModelError, match="mid-answer"):
        run(begun)


def test_a_model_that_cannot_be_loaded_anew_is_tried_again(start, metal, path):
    metal.fails = lambda _: True
    hidden = path.rename(path.with_suffix(".hidden"))
    with pytest.raises(ModelError, match="could not load"):
        run(start(QUESTION))
    hidden.rename(path)
    assert run(start(QUESTION))[0].usage.completion_tokens == 6
