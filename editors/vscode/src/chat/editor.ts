/** What the chat takes from the active editor, and puts into it. */

import { basename } from "node:path";
import * as vscode from "vscode";

export function selectionLabel(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) return undefined;
  const { start, end } = editor.selection;
  const last = end.character === 0 ? end.line : end.line + 1;
  return `${basename(editor.document.fileName)}:${start.line + 1}-${last}`;
}

interface Question {
  content: string;
  /** The document that it quotes, so that the server can refuse a secret one. */
  quotes?: string;
}

export function withSelectedCode(question: string): Question {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) return { content: question };
  const code = editor.document.getText(editor.selection).replaceAll("\r\n", "\n").trimEnd();
  let fence = "```";
  while (code.includes(fence)) fence += "`";
  return {
    content: `${fence}${editor.document.languageId}\n${code}\n${fence}\n\n${question}`,
    quotes: editor.document.uri.toString(),
  };
}

export async function insertAtCursor(code: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) {
    void vscode.window.showInformationMessage("Open a file to insert the code into.");
    return;
  }
  // As a snippet, it takes the indentation of the cursor's line.
  await editor.insertSnippet(new vscode.SnippetString().appendText(code));
  await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
}
