import json
import subprocess
from itertools import product

import pytest

from harness import COMMAND
from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.errors import ModelError
from lsp_llm.models import hardware, inventory, measurement, presets, store
from lsp_llm.models.progress import Notice
from lsp_llm.models.speed import GpuSpeed, Speed
from tests.models.checkpoints import write_checkpoint

GB = 10**9
SMALL, MEDIUM = (f"ggml-org/Qwen2.5-Coder-{size}-Q8_0-GGUF" for size in ("0.5B", "1.5B"))
FALLBACK = "ibm-granite/granite-4.0-350m"


def test_a_file_by_any_of_its_names(get, tmp_path, monkeypatch):
    path = tiny_gguf(tmp_path / "mön modèle.gguf")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert get(path) == get(path.name) == get(f"~/{path.name}") == get(tmp_path) == path


def test_a_split_model_starts_at_its_first_part_and_needs_all(get, tmp_path):
    first = tiny_gguf(tmp_path / "m.gguf", parts=3)
    assert get(tmp_path / "m-00003-of-00003.gguf") == first
    (tmp_path / "m-00002-of-00003.gguf").unlink()
    with pytest.raises(ModelError, match=r"m-00002-of-00003\.gguf is missing"):
        get(first)


@pytest.mark.parametrize("kept", [0, 3, 4, 20, 1000, 6000, 100_000, -1])
def test_a_truncated_file_is_named(get, tmp_path, kept):
    path = tiny_gguf(tmp_path / "m.gguf")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ModelError, match=r"m\.gguf is (cut short|not a GGUF file)"):
        get(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("models/m.gguf", r"m\.gguf does not exist"),
        ("./models/m", "does not exist"),
        ("~nobody-at-all/m.gguf", "does not exist"),
        ("smollm2-360", "Did you mean smollm2-360m"),
        ("x" * 5000, "Unknown model"),
        ("a\0b", "Unknown model"),
        ("https://huggingface.co/acme/tiny", "is a web address.*owner/repo"),
    ],
    ids=lambda value: value[:20].replace("\0", ""),
)
def test_a_wrong_name_is_explained_without_asking_the_hub(get, hub, source, message):
    with pytest.raises(ModelError, match=message):
        get(source)
    assert hub.requests == []


def gpu(free, bandwidth=400, reading=20_000):
    """In GB, GB a second, and billions of parameters a second."""
    sizes = {"memory": free * GB, "free_memory": free * GB}
    return GpuSpeed(name="GPU", reading=reading * GB, writing=bandwidth * GB, **sizes)


PLAIN_M4 = gpu(21, bandwidth=120, reading=1500)


@pytest.mark.parametrize(
    ("role", "cores", "memory", "card", "expected"),
    [
        ("completion", 2, 64, None, "0.5b"),
        ("completion", 8, 3, None, "0.5b"),
        ("completion", 32, 512, None, "1.5b"),
        ("completion", 2, 4, gpu(8), "1.5b"),
        ("completion", 2, 4, gpu(24), "7b"),
        ("completion", 4, 24, PLAIN_M4, "1.5b"),
        ("completion", 2, 32, gpu(24, bandwidth=30, reading=200), "0.5b"),
        ("chat", 2, 2, None, "0.5b-instruct"),
        ("chat", 2, 16, None, "1.5b-instruct"),
        ("chat", 2, 16, gpu(12), "7b-instruct"),
        ("chat", 4, 24, PLAIN_M4, "7b-instruct"),
        ("chat", 16, 3, gpu(24, bandwidth=40, reading=400), "0.5b-instruct"),
    ],
)
def test_auto_weighs_speed_and_memory(role, cores, memory, card, expected):
    preset = presets.choose(role, speed=Speed.guess(cores), memory=memory * GB, gpu=card)
    assert preset.name == f"qwen2.5-coder-{expected}"


def test_auto_takes_no_large_model_where_memory_is_slow():
    slow_memory = Speed.guess(16).model_copy(update={"writing": 20e9})
    preset = presets.choose("completion", speed=slow_memory, memory=64 * GB, gpu=None)
    assert preset.name == "qwen2.5-coder-0.5b"


def test_auto_only_picks_models_that_allow_commercial_use():
    machines = product(("completion", "chat"), (1, 4, 8, 64), range(40), map(gpu, range(40)))
    picks = {
        presets.choose(r, speed=Speed.guess(c), memory=m * GB, gpu=g) for r, c, m, g in machines
    }
    assert {preset.licence for preset in picks | {presets.FALLBACK}} == {"apache-2.0"}


@pytest.fixture
def machine(monkeypatch):
    def machine(cores, memory):
        monkeypatch.setattr(measurement, "machine_speed", lambda: Speed.guess(cores))
        monkeypatch.setattr(hardware, "available_memory", lambda: memory * GB)
        monkeypatch.setattr(hardware, "built_backends", set)

    machine(2, 8)
    return machine


def notices(events):
    return [event.message for event in events if isinstance(event, Notice)]


def test_auto_falls_back_aloud_and_retries_only_when_asked(
    get, hub, published, machine, events, tmp_path
):
    write_checkpoint(tmp_path / "fallback")
    hub.publish(FALLBACK, tmp_path / "fallback")
    fallback = get("auto")
    choice, announcement = notices(events)
    assert "qwen2.5-coder-0.5b" in choice and "530 MB" in choice
    assert FALLBACK in announcement

    hub.publish(SMALL, tmp_path / "tiny")
    events.clear()
    hub.requests.clear()
    assert (get("auto"), notices(events), hub.requests) == (fallback, [announcement], [])

    assert get("auto", choose_again=True).read_bytes() == published
    events.clear()
    assert (get("auto").read_bytes(), events) == (published, [])


@pytest.mark.parametrize(("source", "status"), [("auto", 503), ("qwen2.5-coder-0.5b", 403)])
def test_no_fallback_for_an_outage_or_a_named_model(get, hub, machine, source, status):
    hub.status = status
    with pytest.raises(ModelError, match=str(status)):
        get(source)
    assert len(hub.requests) == 1


def test_auto_keeps_its_choice_until_it_no_longer_fits(get, hub, published, machine, tmp_path):
    for repository in (SMALL, MEDIUM):
        hub.publish(repository, tmp_path / "tiny")
    for memory, size in ((8, "1.5B"), (3, "1.5B"), (2, "0.5B")):
        machine(8, memory)
        assert f"Coder-{size}" in str(get("auto"))


def test_auto_measures_the_gpu_and_keeps_a_model_that_fills_it(
    get, hub, published, machine, monkeypatch, tmp_path
):
    hub.publish(MEDIUM, tmp_path / "tiny")
    machine(2, 1)
    monkeypatch.setattr(hardware, "built_backends", lambda: {"vulkan"})
    monkeypatch.setattr(measurement, "_run_trial", lambda *_: gpu(8))
    assert "Coder-1.5B" in str(get("auto"))
    in_use = gpu(8).model_copy(update={"free_memory": 0})
    monkeypatch.setattr(measurement, "_run_trial", lambda *_: in_use)
    assert measurement.measure_gpu() == in_use
    assert "Coder-1.5B" in str(get("auto"))


def test_removing_keeps_the_weights_that_another_quantization_shares(get, hub, tmp_path):
    write_checkpoint(tmp_path / "raw")
    hub.publish("acme/raw", tmp_path / "raw")
    small, large = get("acme/raw:Q4_0"), get("acme/raw:Q8_0")
    size = small.stat().st_size
    assert inventory.remove(LocalModel(source="acme/raw:q4_0")) == size
    assert (small.exists(), large.exists()) == (False, True)
    inventory.remove(LocalModel(source="acme/raw"))
    assert store.entries() == list(tmp_path.glob("hf/hub/*/blobs/*")) == []


def test_removing_never_touches_the_users_own_files(get, tmp_path):
    write_checkpoint(tmp_path / "raw")
    own = tiny_gguf(tmp_path / "own.gguf")
    converted = get(tmp_path / "raw")
    inventory.remove(LocalModel(source=str(tmp_path / "raw")))
    with pytest.raises(ModelError, match="not in the cache"):
        inventory.remove(LocalModel(source=str(get(own))))
    assert own.exists() and (tmp_path / "raw" / "model.safetensors").exists()
    assert not converted.exists()


def test_pull_list_and_remove_from_the_command_line(published, tmp_path):
    def run(*arguments):
        return subprocess.run([COMMAND, *arguments], capture_output=True, text=True)

    config = tmp_path / "config.toml"
    config.write_text('[models.mine]\nsource = "acme/tiny"\n')
    pulled = run("pull", "mine", "--config", config)
    assert pulled.stderr.splitlines()[-1].endswith("100%")
    (entry,) = json.loads(run("models", "--json").stdout)["on_disk"]
    assert pulled.stdout == entry["path"] + "\n"
    assert (entry["source"], entry["licence"], entry["size"]) == (
        "acme/tiny",
        "mit",
        len(published),
    )
    assert run("models", "--remove", "acme/tiny").stdout.startswith("Removed acme/tiny")
    assert "No model is on disk" in run("models").stdout
    again = run("models", "--remove", "acme/tiny")
    assert (again.returncode, again.stdout, len(again.stderr.splitlines())) == (1, "", 1)
