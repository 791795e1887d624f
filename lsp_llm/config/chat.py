"""Settings of chat and code actions."""

from typing import Literal

from pydantic import Field

from lsp_llm.config.section import Section


class ChatSettings(Section):
    model: str = Field(default="auto", min_length=1)
    """A preset, a name under [models], a path, or owner/repo[:file-or-quant]."""
    system: str = ""
    """The system prompt of chat documents and terminal chats that have none of their own."""
    max_tokens: int = Field(default=1024, ge=1)
    """The most tokens in one answer. It shrinks to fit n_ctx."""
    temperature: float = Field(default=0.3, ge=0)
    """0 always takes the likeliest token."""
    top_k: int = Field(default=40, ge=0)
    """Sample among this many tokens; 0 is all."""
    top_p: float = Field(default=0.95, gt=0, le=1)
    """Sample within this much probability."""
    repeat_penalty: float = Field(default=1.0, gt=0)
    """Above 1, discourages repeats."""
    repeat_last_n: int = Field(default=64, ge=0)
    """How many tokens the penalty looks back."""


class Action(Section):
    """A code action of the user's own."""

    title: str = Field(min_length=1)
    """What the editor's menu shows."""
    prompt: str = Field(min_length=1)
    """The request. It may hold {selection}, {file}, {path}, {language} and {diagnostics}."""
    output: Literal["replace", "before", "after", "chat"] = "replace"
    """Where the answer goes: over the selection, before or after it, or into a chat document."""
