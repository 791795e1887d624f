"""Settings of chat and code actions."""

from pydantic import Field

from lsp_llm.config.section import Section


class ChatSettings(Section):
    model: str = Field(default="auto", min_length=1)
    """A preset, a name under [models], a path, or owner/repo[:file-or-quant]."""


class Action(Section):
    title: str = Field(min_length=1)
    """What the editor's menu shows."""
