"""Every setting, with its default. `{}` is a working configuration."""

import platform
import sys
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PrivateAttr, SecretStr, Tag, model_validator
from pydantic_core import PydanticCustomError

from lsp_llm.config.address import Address
from lsp_llm.config.chat import Action, ChatSettings
from lsp_llm.config.fim import FimTokens as FimTokens
from lsp_llm.config.fim import LocalFim, RemoteFim
from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.config.section import Section
from lsp_llm.errors import RequestError

FEWEST_CONTEXT_TOKENS = 600
MOST_CONTEXT_TOKENS = 2000
"""The bounds of the default `completion.context_tokens`."""

Role = Literal["completion", "chat"]
Provider = Literal["llama-server", "ollama", "openai", "anthropic", "mistral"]


def default_gpu_layers() -> int:
    """All, except on an Intel Mac, where llama.cpp's Metal backend can write garbage."""
    return 0 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else -1


class LocalModel(Section):
    """A model that runs on this machine."""

    source: str = Field(min_length=1)
    """A preset, a GGUF path, a safetensors folder, or owner/repo[:file-or-quant]."""
    revision: str | None = None
    """A branch, tag or commit of the repository."""
    quant: str | None = None
    """The quantization to pick or convert to, such as Q4_0."""
    n_ctx: int | None = Field(default=None, ge=64, le=1 << 20)
    """One request's tokens, prompt and answer together. By default 4,096, or 10,240 on a GPU."""
    n_gpu_layers: int = Field(default=default_gpu_layers(), ge=-1, le=10_000)
    """Layers on the GPU; -1 is all, unless the CPU is faster. On an Intel Mac the default is 0."""
    threads: int | None = Field(default=None, ge=1, le=512)
    """A fixed number of threads. By default, as many as were fastest here and are free."""
    flash_attention: bool | None = None
    """By default it is on with a GPU, and on a CPU where it was measured to be faster."""
    fim: LocalFim = "auto"
    """The fill-in-the-middle layout: a family's name, a template, or the three tokens."""
    chat_template: str | None = None
    """In place of the model's own: a Jinja template, a file that holds one, or a name."""


class RemoteModel(Section):
    """A model that a server runs."""

    provider: Provider
    """The API that the endpoint speaks. vLLM and Gemini speak `openai`."""
    endpoint: Address
    """The API's base address."""
    model: str | None = Field(default=None, min_length=1)
    """The service's name for the model."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The environment variable that holds the key."""
    fim: RemoteFim = "auto"
    """As for a local model; or `suffix`, the service's own FIM; or `chat`, a chat prompt."""
    n_ctx: int | None = Field(default=None, ge=64, le=1 << 24)
    """One request's budget of tokens. By default, what the service reports or usually has."""
    debounce_ms: int | None = Field(default=None, ge=0, le=10_000)
    """The pause in typing that an automatic request waits for."""
    max_requests_per_second: float | None = Field(default=None, gt=0)
    """The limit on automatic requests."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    """How long the service may stay silent."""
    chat_endpoint: Address | None = None
    """The whole address for chat, if it is not at the usual place under `endpoint`."""
    completions_endpoint: Address | None = None
    """The same for completions."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Fields to add to each request, or to replace in it. `"<omit>"` or null removes one."""
    _key: SecretStr | None = PrivateAttr(default=None)

    def with_key(self, key: str) -> Self:
        """A copy that carries its API key in memory. No repr, dump or schema shows the key."""
        model = self.model_copy()
        model._key = SecretStr(key)
        return model

    @property
    def key(self) -> SecretStr | None:
        """What `with_key` gave. It is used in place of `api_key_env`."""
        return self._key

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if self.model is None and self.provider not in ("llama-server", "openai"):
            raise PydanticCustomError("model", "This provider needs the key model")
        return self


def _kind_of(model: object) -> str:
    keys = model if isinstance(model, dict) else getattr(model, "__dict__", {})
    return "remote" if "provider" in keys or "endpoint" in keys else "local"


Model = Annotated[
    Annotated[LocalModel, Tag("local")] | Annotated[RemoteModel, Tag("remote")],
    Discriminator(_kind_of),
]


class EngineSettings(Section):
    unload_after_minutes: float = Field(default=30, ge=0, le=1 << 20)
    """Local models leave memory after this long unused, until the next key. 0 keeps them."""
    shared: bool = True
    """All your editors and commands share one copy of each local model."""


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
    confidence: float = Field(default=0.5, ge=0, le=1)
    """Higher is quieter. While you type, a suggestion needs this chance of being taken."""
    prose: bool = True
    """Suggest in comments, docstrings and documents that are not code."""
    context_tokens: int | None = Field(default=None, ge=64, le=1 << 16)
    """About how much code the model reads when the cursor arrives somewhere. By default, 400
    tokens for each core, from 600 to 2,000; with a GPU or a remote model, 2,000."""
    layout: Literal["anchored", "plain"] = "anchored"
    """Where a fill-in-the-middle prompt holds the current line. Plain is slower."""
    low_power: bool | None = None
    """True does no work ahead of a request, and false does all of it. By default, less is done
    while the machine runs on its battery."""


class ContextSettings(Section):
    workspace: bool = True
    """Use the workspace's files as context, and not only the open ones."""
    exclude: tuple[str, ...] = ()
    """Gitignore patterns, added to the built-in list of secret files."""
    _unread: tuple[str, ...] = PrivateAttr(default=())

    @property
    def unread(self) -> tuple[str, ...]:
        """The layers whose exclusions could not be read, so that `exclude` may lack some."""
        return self._unread

    def with_unread(self, origins: tuple[str, ...]) -> Self:
        settings = self.model_copy()
        settings._unread = origins
        return settings


class Settings(Section):
    completion: CompletionSettings = CompletionSettings()
    next_edit: NextEditSettings = NextEditSettings()
    chat: ChatSettings = ChatSettings()
    context: ContextSettings = ContextSettings()
    learning: LearningSettings = LearningSettings()
    actions: tuple[Action, ...] = ()
    """Code actions of your own."""
    engine: EngineSettings = EngineSettings()
    models: dict[str, Model] = Field(default_factory=dict)
    """Local and remote models with their options, by the names that other settings use."""

    def model_named(self, name: str) -> LocalModel:
        """The entry under [models], or else the name taken as a source. It must be local."""
        model = self.models.get(name) or LocalModel(source=name)
        if isinstance(model, RemoteModel):
            raise RequestError(
                f"{name} is a remote model, so it cannot be downloaded, removed or trained here. "
                "Name a local model."
            )
        return model
