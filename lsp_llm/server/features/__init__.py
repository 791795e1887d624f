"""One module for each thing that the server offers. To add one, list its `Feature` here."""

from lsp_llm.server.feature import Feature
from lsp_llm.server.features import (
    actions,
    chat,
    code_actions,
    commit_message,
    completion,
    generate,
    learning,
    lifecycle,
    lsp_ai,
    mentions,
    next_edit,
    notebooks,
    preview,
    saved_chats,
    search,
    status,
    sync,
    trust,
)

FEATURES: tuple[type[Feature], ...] = (
    lifecycle.Lifecycle,
    trust.Trust,
    sync.DocumentSync,
    notebooks.NotebookSync,
    completion.Completion,
    generate.Generate,
    status.StatusReports,
    code_actions.CodeActionMenu,
    next_edit.NextEdits,
    chat.Chats,
    saved_chats.SavedChats,
    mentions.Mentions,
    search.CodeSearch,
    commit_message.CommitMessages,
    actions.Actions,
    learning.Learning,
    preview.Previews,
    lsp_ai.LspAi,
)
