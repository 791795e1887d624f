"""Every setting, with its default. `{}` is a working configuration."""

from typing import Literal

from pydantic import Field

from lsp_llm.config.chat import Action, ChatSettings
from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.section import Section

Role = Literal["completion", "chat"]
FimFamily = Literal[
    "auto",
    "none",
    "qwen",
    "starcoder",
    "starcoder2",
    "deepseek",
    "codellama",
    "codellama-spm",
    "codegemma",
    "codestral",
]


class FimTokens(Section):
    """The spellings of a model's fill-in-the-middle tokens."""

    prefix: str = Field(min_length=1)
    suffix: str = Field(min_length=1)
    middle: str = Field(min_length=1)


class LocalModel(Section):
    source: str = Field(min_length=1)
    """A preset, a GGUF path, a safetensors folder, or owner/repo[:file-or-quant]."""
    revision: str | None = None
    """A branch, tag or commit of the repository."""
    quant: str | None = None
    """The quantization to pick or convert to, such as Q4_0."""
    n_ctx: int = Field(default=4096, ge=64, le=1 << 20)
    """One request's budget of tokens, prompt and answer together."""
    n_gpu_layers: int = Field(default=-1, ge=-1, le=10_000)
    """Layers to put on the GPU; -1 is all of them."""
    threads: int | None = Field(default=None, ge=1, le=512)
    """A fixed number of threads. By default, the physical cores that are free."""
    fim: FimFamily | FimTokens = "auto"
    """The fill-in-the-middle layout: a family's name, or the three tokens."""
    chat_template: str | None = None
    """In place of the model's own: a Jinja template, a file that holds one, or a name."""


class CompletionSettings(Section):
    model: str = Field(default="auto", min_length=1)
    """A preset, a name under [models], a path, or owner/repo[:file-or-quant]."""
    popup: bool = True
    """Answer textDocument/completion. Editors that show ghost text turn this off."""
    popup_deadline_ms: int = Field(default=300, ge=10, le=10_000)
    """The longest that the popup waits for the model."""
    automatic: bool = True
    """Suggest while you type. When off, only on request."""
    languages: tuple[str, ...] = ()
    """Language ids that get suggestions; empty means all."""
    files: tuple[str, ...] = ()
    """Gitignore patterns of the files that get suggestions; empty means all."""
    max_lines: int = Field(default=16, ge=1, le=200)
    """The most lines in one suggestion."""
    confidence: float = Field(default=0.4, ge=0, le=1)
    """An automatic suggestion is shown only if it is at least this likely to be right."""
    context_tokens: int = Field(default=1200, ge=64, le=1 << 16)
    """About how much code the model reads when the cursor arrives somewhere."""
    layout: Literal["anchored", "plain"] = "anchored"
    """Where a fill-in-the-middle prompt holds the current line. Plain is slower."""
    low_power: bool = False
    """Do no work ahead of a request."""


class ContextSettings(Section):
    workspace: bool = True
    """Use the workspace's files as context, and not only the open ones."""
    exclude: tuple[str, ...] = ()
    """Gitignore patterns, added to the built-in list of secret files."""


class Settings(Section):
    completion: CompletionSettings = CompletionSettings()
    chat: ChatSettings = ChatSettings()
    context: ContextSettings = ContextSettings()
    learning: LearningSettings = LearningSettings()
    actions: tuple[Action, ...] = ()
    models: dict[str, LocalModel] = {}

    def model_named(self, name: str) -> LocalModel:
        """The entry under [models], or else the name taken as a source."""
        return self.models.get(name) or LocalModel(source=name)
