"""Settings of the proposals for the next edit."""

from pydantic import Field

from lsp_llm.config.section import Section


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
    """Let the completion model write what no rule can tell, such as a new argument."""
