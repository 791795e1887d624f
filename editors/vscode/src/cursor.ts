import * as vscode from "vscode";
import { DOCUMENTS } from "./client";

const REST_MS = 300;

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
