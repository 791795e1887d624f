"""From a model's setting to its GGUF file. Only a model that is not on disk uses the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.errors import ModelError
from lsp_llm.models import conversions, gguf_file, hardware, measurement, presets, store
from lsp_llm.models.disk import format_size
from lsp_llm.models.progress import Notice, Report
from lsp_llm.models.source import DEFAULT_QUANT, Folder, Repository, is_gguf, parse


def resolve(model: LocalModel, role: Role, report: Report, *, choose_again: bool = False) -> Path:
    """The GGUF file, or the first part of a split one. Safe to kill, and to run twice at once.

    Unless `choose_again` is set, `auto` keeps its earlier choice, and a preset its earlier file.
    """
    with _disk_errors(model):
        found = None if choose_again else on_disk(model, role, report)
        if found and store.is_whole(found):
            return found
        return _choose(role, report) if model.source == "auto" else _resolve_named(model, report)


def on_disk(model: LocalModel, role: Role, report: Report) -> Path | None:
    """What `resolve` gives if that file is whole. Checking that is left to who loads it."""
    with _disk_errors(model):
        if model.source == "auto":
            return _earlier_choice(role, report)
        source = parse(model)
        return gguf_file.parts(source)[0] if isinstance(source, Path) else cached(model)


@contextmanager
def _disk_errors(model: LocalModel) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(
            f"Cannot prepare the model {model.source}: {error}. Check the free space and the "
            "permissions there; HF_HOME and XDG_CACHE_HOME move the caches."
        ) from error


def cached(model: LocalModel) -> Path | None:
    """The file of a preset or a repository, if it has been fetched, or a preset's former one."""
    preset = None if model.quant else presets.PRESETS.get(model.source.lower())
    former = preset and presets.FORMER_SOURCES.get(preset.source)
    return _fetched(model) or (
        _fetched(model.model_copy(update={"source": former})) if former else None
    )


def _fetched(model: LocalModel) -> Path | None:
    source = parse(model)
    if not isinstance(source, Repository):
        return None
    entry = store.find(str(source), source.revision)
    if not entry and not source.selector:
        entry = store.find(f"{source.name}:{DEFAULT_QUANT}", source.revision)
    if not entry:
        return None
    was_picked = entry.path in entry.downloads and not is_gguf(source.selector or "")
    # A stored choice may be a draft file, which is picked no more.
    return None if was_picked and not gguf_file.is_model(entry.path.name) else entry.path


def _resolve_named(model: LocalModel, report: Report) -> Path:
    source = parse(model)
    if isinstance(source, Path):
        return gguf_file.require_whole(source)
    if isinstance(source, Folder):
        return _resolve_folder(source, report)
    if (path := _fetched(model)) and store.is_whole(path):
        return path
    from lsp_llm.models.fetch import fetch

    entry = fetch(source, report)
    store.add(entry)
    return entry.path


def _resolve_folder(source: Folder, report: Report) -> Path:
    folder = source.path.resolve()
    files = sorted(file for file in folder.iterdir() if file.is_file())
    if not any(file.suffix == ".safetensors" for file in files):
        if len(models := gguf_file.first_parts([file.name for file in files])) == 1:
            return gguf_file.require_whole(folder / models[0])
        raise ModelError(
            f"{folder} holds no safetensors model. Give a folder with config.json and "
            "model.safetensors, or the path of one GGUF file."
        )
    inputs = (file for file in files if file.suffix in (".safetensors", ".json", ".jinja"))
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in inputs]
    output = conversions.target(folder.name, repr(stamps), source.quant)
    if not store.is_whole(output):
        conversions.build(folder, output, folder.name, source.quant, report)
        store.add(store.StoredModel(source=f"{folder}:{source.quant}", path=output))
    return output


def _earlier_choice(role: Role, report: Report) -> Path | None:
    """Kept while it fits at all: free memory changes by the minute, and downloads are large."""
    choice = store.auto_choice(role)
    if not choice or choice.preset not in presets.PRESETS:
        return None
    if not choice.refused and not _fits(presets.PRESETS[choice.preset]):
        return None
    path = cached(LocalModel(source=choice.preset))
    if path and choice.refused:
        report(_fallback_notice(choice.refused, presets.PRESETS[choice.preset], role))
    return path


def _choose(role: Role, report: Report) -> Path:
    from lsp_llm.models.hub import RefusedError

    preset = presets.choose(
        role,
        speed=measurement.machine_speed(),
        memory=hardware.available_memory(),
        gpu=measurement.measure_gpu(),
    )
    model, choice = LocalModel(source=preset.name), store.AutoChoice(preset=preset.name)
    if not cached(model):
        size = format_size(preset.download_size)
        report(Notice(f"Chose {preset.name} for {role}: about {size} to download, once."))
    if not _fits(preset):
        needed = format_size(preset.memory_needed)
        report(Notice(f"{preset.name} needs about {needed} of free memory. Try smollm2-135m."))
    try:
        path = _resolve_named(model, report)
    except RefusedError:
        report(_fallback_notice(preset.name, presets.FALLBACK, role))
        path = _resolve_named(LocalModel(source=presets.FALLBACK.name), report)
        choice = store.AutoChoice(preset=presets.FALLBACK.name, refused=preset.name)
    store.remember_auto_choice(role, choice)
    return path


def _fits(preset: presets.Preset) -> bool:
    needed = preset.memory_needed
    if needed <= hardware.available_memory():
        return True
    return (gpu := measurement.kept_gpu_speed()) is not None and needed <= gpu.memory


def _fallback_notice(refused: str, instead: presets.Preset, role: Role) -> Notice:
    fallback = instead.source.partition(":")[0]
    retry = "lsp-llm pull auto" + (" --role chat" if role == "chat" else "")
    return Notice(
        f"The hub refused {refused}, so {role} falls back to {fallback}, a weaker model. "
        f"`{retry}` tries again."
    )
