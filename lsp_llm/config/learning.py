"""Settings of the history and the adapter."""

from pydantic import Field

from lsp_llm.config.section import Section


class LearningSettings(Section):
    record: bool = True
    """Keep the lines in which you accept a suggestion, on this machine, to learn from."""
    adapter: bool = True
    """Use what was learned."""
    adapter_dir: str | None = Field(default=None, min_length=1)
    """The adapter's folder. By default, one for each model under the data folder."""
    retrain_after: int = Field(default=0, ge=0)
    """Retrain in idle time after this many accepted suggestions; 0 is never."""
