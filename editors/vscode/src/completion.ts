/** What ghost text needs beyond the language client's own provider. */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";

export const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));

const REST_MS = 300;

/** Beside the suggest widget, an item shows only if it has the selected item's range and text. */
export const extendSelectedItem: Middleware["provideInlineCompletionItems"] = async (
  document,
  position,
  context,
  token,
  next,
) => {
  const answer = await next(document, position, context, token);
  const selected = context.selectedCompletionInfo;
  if (!selected || !Array.isArray(answer)) return answer;
  return answer.flatMap(({ insertText, range, command }) => {
    if (typeof insertText !== "string" || !range) return [];
    const text = document.getText(new vscode.Range(selected.range.start, range.start)) + insertText;
    return text.startsWith(selected.text)
      ? new vscode.InlineCompletionItem(text, selected.range, command)
      : [];
  });
};

/** Reports where the cursor rests, as the parameters of `lsp-llm/cursor`. */
export function watchCursor(onRest: (params: object) => Promise<void>): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  const moved = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const editor = vscode.window.activeTextEditor;
      if (!editor?.selection.isEmpty || !vscode.languages.match(DOCUMENTS, editor.document)) return;
      const { line, character } = editor.selection.active;
      const textDocument = { uri: editor.document.uri.toString() };
      void onRest({ textDocument, position: { line, character } });
    }, REST_MS);
  };
  return vscode.Disposable.from(
    vscode.window.onDidChangeTextEditorSelection(moved),
    vscode.window.onDidChangeActiveTextEditor(moved),
  );
}
