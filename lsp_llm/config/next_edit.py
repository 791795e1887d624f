"""Settings of the proposals for the next edit."""

from typing import Literal

from pydantic import Field

from lsp_llm.config.section import Section

LayoutName = Literal["sweep", "zeta-2", "zeta-2.1"]


class NextEditSettings(Section):
    enabled: bool = True
    """After an edit, propose the one that follows from it."""
    confidence: float = Field(default=0.7, ge=0, le=1)
    """The lowest score at which an edit is proposed. Raise it for fewer and surer ones."""
    other_files: bool = True
    """Propose edits in other files too."""
    hints: bool = True
    """In editors without our plugin, show the proposal as a hint with a quick fix."""
    use_model: bool = True
    """Let a model write what no rule can tell, such as a new argument."""
    model: str | None = Field(default=None, min_length=1)
    """A model that was trained to edit, such as sweep-next-edit-0.5b: a preset, a name under
    [models], a path, or owner/repo[:file-or-quant]. By default there is none."""
    layout: Literal["auto", LayoutName] = "auto"
    """The prompt format that this model was trained on. `auto` goes by its name."""
