"""lsp-ai's options as a layer of our settings, and the tasks that its editors will ask for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lsp_llm.compat.lsp_ai import shape
from lsp_llm.compat.lsp_ai.detection import LSP_AI_KEY, is_lsp_ai
from lsp_llm.compat.lsp_ai.models import MODEL_KEYS, translated
from lsp_llm.compat.lsp_ai.tasks import Task, task_for
from lsp_llm.config.settings import CompletionSettings, LocalModel, RemoteModel
from lsp_llm.config.sources import Layer
from lsp_llm.errors import RequestError

ORIGIN = "lsp-ai options"
_USES = ("completion", "chats", "chat", "actions")
_SECTIONS = ("memory", "models", *_USES)
_TOKENS_PER_LINE = 12
_NO_MODEL = "lsp-ai-model"
"""Names nothing, so that no default model is downloaded in place of a mistyped one."""


@dataclass
class Translation:
    """What lsp-ai's options come to: a layer of settings, tasks, and notes for the user."""

    models: dict[str, shape.ModelOptions] = field(default_factory=dict)
    completion: Task | None = None
    menu: dict[str, Task] = field(default_factory=dict)
    """Chats, then actions, by title."""
    searches: bool = False
    """Whether {CONTEXT} is filled."""
    prompts: dict[str, Any] = field(default_factory=dict)
    """The options that `layer` does not reflect, as they were given."""
    layer: Layer = field(default_factory=lambda: Layer(ORIGIN))
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def noting_mistakes(self) -> Iterator[None]:
        try:
            yield
        except RequestError as error:
            self.notes.append(str(error))


def combined(file: object, editor: object) -> Any:
    """The editor's options merged over those of `--config`, as lsp-ai does it."""
    if isinstance(file, dict) and isinstance(editor, dict):
        return file | {name: combined(file.get(name), value) for name, value in editor.items()}
    if isinstance(file, list) and isinstance(editor, list):
        return file + editor
    return file if editor in (None, []) else editor


def translate(file: Layer, editor: Layer) -> Translation:
    """Reads lsp-ai's options. A part with a mistake is noted and left out; the rest applies."""
    result = Translation()
    options = combined(_file_options(result, file), dict(editor.values))
    ignored = [name for name in options if name not in _SECTIONS]
    ours: dict[str, Any] = {}
    for name, values in _table(result, options, "models").items():
        with result.noting_mistakes():
            model = shape.ModelOptions.at(place := f"models.{name}", values)
            ours[name] = translated(place, model, shape.PromptOptions(), chat=False)
            result.models[name] = model
            read = ("type", "max_requests_per_second", *MODEL_KEYS[model.type])
            ignored += (f"{place}.{key}" for key in values if key not in read)

    for place, kind, values in _uses(result, options):
        with result.noting_mistakes():
            task = task_for(place, use := kind.at(place, values), result.models)
            ignored += task.ignored
            if not isinstance(use, shape.ActionUse):
                result.completion = task
            elif result.menu.setdefault(use.action_display_name, task) is not task:
                result.notes.append(f"{place} has the title of an earlier one. Rename it.")

    result.prompts = {f"lsp-ai's {name}": options[name] for name in _USES if options.get(name)}
    memory = _table(result, options, "memory")
    result.prompts["lsp-ai's memory"] = sorted(memory)
    context = _context(result, memory, ignored)
    result.layer = Layer(ORIGIN, _settings(result, ours) | {"context": context})
    if ignored:
        result.notes.append(f"these keys have no effect, and can go: {', '.join(ignored)}.")
    return result


def _file_options(result: Translation, file: Layer) -> Any:
    """lsp-ai wants them wrapped, as in `initialize`. People also write them at the top level."""
    if LSP_AI_KEY not in file.values:
        return dict(file.values) if is_lsp_ai(file) else {}
    beside = {name: file.values[name] for name in _SECTIONS if name in file.values}
    return combined(beside, _table(result, file.values, LSP_AI_KEY))


def _table(result: Translation, options: Mapping[str, Any], name: str) -> dict[str, Any]:
    if isinstance(table := options.get(name) or {}, dict):
        return table
    result.notes.append(f"{name} should be an object.")
    return {}


def _uses(
    result: Translation, options: Mapping[str, Any]
) -> Iterator[tuple[str, type[shape.Use], object]]:
    if options.get("completion"):
        yield "completion", shape.Use, options["completion"]
    for name, kind in (
        ("chats", shape.ChatUse),
        ("chat", shape.ChatUse),
        ("actions", shape.ActionUse),
    ):
        if isinstance(entries := options.get(name) or [], list):
            yield from ((f"{name}.{index}", kind, each) for index, each in enumerate(entries))
        else:
            result.notes.append(f"{name} should be a list.")


def _context(result: Translation, memory: dict[str, Any], ignored: list[str]) -> dict[str, bool]:
    """Our `[context]` for its `memory`. Without `crawl`, lsp-ai reads only the open files."""
    crawls = False
    for kind, store in memory.items():
        keys = store if isinstance(store, dict) else {}
        if kind in ("vector_store", "postgresml"):
            result.searches = True
            result.notes.append(
                f"memory.{kind} and its keys are not used. Context comes from lsp-llm's own "
                "index of the workspace, which needs no embeddings."
            )
        elif kind == "file_store":
            ignored += (f"memory.{kind}.{key}" for key in keys if key != "crawl")
            if isinstance(crawl := keys.get("crawl"), dict):
                ignored += (f"memory.{kind}.crawl.{key}" for key in crawl)
        else:
            ignored.append(f"memory.{kind}")
        crawls |= keys.get("crawl") is not None
    return {} if crawls else {"workspace": False}


def _settings(result: Translation, models: dict[str, Any]) -> dict[str, Any]:
    first = next(iter(models), _NO_MODEL)
    completion: dict[str, Any] = {"model": first, "automatic": False}
    if task := result.completion:
        first, model = task.use.model, task.model
        most_lines = CompletionSettings().max_lines
        completion = {
            "model": first,
            "context_tokens": min(max(task.use.parameters.max_context, 64), 1 << 16),
            "max_lines": min(-(-task.max_tokens // _TOKENS_PER_LINE), most_lines),
        }
        if isinstance(model, RemoteModel):
            completion["layout"] = "plain"
            limit: dict[str, Any] = {"max_tokens": task.max_tokens}
            if model.provider == "ollama":
                limit = {"options": {"num_predict": task.max_tokens}}
            model = model.model_copy(update={"extra_body": combined(limit, model.extra_body)})
            # The limit is for completion alone, so chat needs the plain entry too.
            completion["model"] = f"{first} (completion)"
        models[completion["model"]] = model
    chat = next((task.use.model for task in result.menu.values()), first)
    entries = {name: _entry(model) for name, model in models.items()}
    return {"models": entries, "completion": completion, "chat": {"model": chat}}


def _entry(model: LocalModel | RemoteModel) -> object:
    """A model as a value under `[models]`. One that carries a key stays whole: no dump has it."""
    if isinstance(model, RemoteModel) and model.key:
        return model
    return model.model_dump(exclude_defaults=True)
