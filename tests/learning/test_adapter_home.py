"""An adapter stays with its model when the model is converted again."""

import asyncio
import os

import pytest

from harness.tiny_models import tiny_gguf
from lsp_llm.config.paths import data_dir
from lsp_llm.config.settings import LocalModel, Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.learning.adapter_folder import ACTIVE, activate, reset
from lsp_llm.learning.adapter_home import home_of
from lsp_llm.learning.retrain import TrainingParameters, retrain
from lsp_llm.learning.training import TrainingExample
from lsp_llm.models import inventory, store
from lsp_llm.models.presets import FALLBACK, FORMER_SOURCES
from lsp_llm.models.resolve import on_disk, resolve
from tests.models.checkpoints import write_checkpoint


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def source(tmp_path):
    write_checkpoint(tmp_path / "a" / "coder-1.5")
    return tmp_path / "a" / "coder-1.5"


def converted(source, quant=None):
    return resolve(LocalModel(source=str(source), quant=quant), "completion", lambda _: None)


def touched(source):
    config = source / "config.json"
    os.utime(config, (0, config.stat().st_mtime + 10))
    return converted(source)


def released_folder(model_file, adapter):
    """Stores an adapter where the first release did."""
    activate(folder := data_dir() / "adapters" / model_file.stem, adapter)
    return folder


def test_what_was_learned_survives_touching_the_source(source):
    async def session(examples=None):
        settings = Settings.model_validate({"completion": {"model": str(source)}})
        engines = Engines(settings, lambda *_: None)
        engine = engines.for_role("completion")
        if examples:
            await retrain(engine, examples, TrainingParameters(force=True), lambda _: None)
        location, learned = (await engine.load()).location, await engine.learned()
        await engines.close()
        return location, learned

    first_file, learned = asyncio.run(session([TrainingExample("x = ", "foo(1)")]))
    touched(source)
    second_file, remembered = asyncio.run(session())
    assert first_file != second_file
    assert (remembered, learned.examples) == (learned, 1)


def test_the_newest_folder_that_the_first_release_orphaned_is_found(source):
    older = released_folder(converted(source), b"older")
    os.utime(older / ACTIVE, (0, 0))
    newer = released_folder(touched(source), b"newer")
    assert home_of(touched(source)) == newer
    reset(newer)
    assert home_of(touched(source)) == newer


def test_no_model_takes_the_folder_of_another(source, tmp_path):
    write_checkpoint(namesake := tmp_path / "b" / source.name)
    folder = released_folder(converted(source), b"mine")
    assert home_of(converted(namesake)) != folder
    assert home_of(touched(source)) == folder
    assert home_of(converted(namesake)) != folder
    assert home_of(converted(source, "Q8_0")) != folder


def test_a_preset_keeps_its_file_until_it_is_pulled_and_then_its_adapter(tmp_path):
    preset, [(new, old)] = LocalModel(source=FALLBACK.name), FORMER_SOURCES.items()
    store.folder().mkdir(parents=True, exist_ok=True)

    def stored(source, name):
        path = tiny_gguf(store.folder() / f"{name}.gguf")
        store.add(store.StoredModel(source=source, revision="main", path=path))
        return path

    former = stored(old, "granite-Q4_0-1")
    assert resolve(preset, "completion", print) == on_disk(preset, "completion", print) == former
    (home := home_of(former)).mkdir(parents=True)
    current = stored(new, "granite-Q5_K_M-2")
    assert resolve(preset, "completion", print) == current
    assert home_of(current) == home
    inventory.remove(LocalModel(source=old))
    assert home_of(current) == home


def test_a_users_own_file_has_the_folder_of_its_name(tmp_path):
    released_folder(tmp_path / "coder-1.gguf", b"other")
    assert home_of(tmp_path / "coder-2.gguf") == data_dir() / "adapters" / "coder-2"
