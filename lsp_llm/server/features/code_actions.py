"""The menu of code actions. LSP has one method for it, so this asks every feature."""

from lsprotocol import types as lsp

from lsp_llm.server.feature import Feature, handles


class CodeActionMenu(Feature):
    def editor_known(self) -> None:
        if not self.session.editor.action_literals:  # Only with those may it get options.
            self.connection.protocol.fm.feature_options.pop(lsp.TEXT_DOCUMENT_CODE_ACTION, None)

    @handles(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions(resolve_provider=True))
    async def offer(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction | lsp.Command]:
        wanted = params.context.only or [""]
        actions = [
            action
            for feature in self.session.features
            for action in await feature.code_actions(params)
            if any(_is_a(action.kind or "", kind) for kind in wanted)
        ]
        if self.session.editor.action_literals:
            return [*actions]
        return [action.command for action in actions if action.command]


def command_action(
    title: str, command: str, argument: dict[str, object], kind: str | None = None
) -> lsp.CodeAction:
    """An action that runs a command. Helix and eglot would block while a model resolves one."""
    title = f"lsp-llm: {title}"
    return lsp.CodeAction(
        title, kind=kind, command=lsp.Command(title, command, arguments=[argument])
    )


def _is_a(kind: str, wanted: str) -> bool:
    return not wanted or kind == wanted or kind.startswith(wanted + ".")
