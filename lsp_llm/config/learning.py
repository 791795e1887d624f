"""Settings of the history and the adapter."""

from lsp_llm.config.section import Section


class LearningSettings(Section):
    record: bool = True
    """Keep the suggestions that you accept, on this machine, to learn from."""
