/** Shows what a request would send to the model. */

import * as vscode from "vscode";
import type { Server } from "./server";

/** With a selection it is the request of an edit, which `editRequest` asks the user for. */
export async function previewHere(
  server: Server,
  editRequest: () => Promise<object | undefined>,
): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Put the cursor in a file first.");
  if (editor.selection.isEmpty) {
    const { line, character } = editor.selection.active;
    await preview(server, { uri: editor.document.uri.toString(), position: { line, character } });
    return;
  }
  const action = await editRequest();
  if (action) await preview(server, { action });
}

/** `subject` is the argument of `lsp-llm.preview`. */
export async function preview(server: Server, subject: object): Promise<void> {
  const { text } = await server.command<{ text: string }>("preview", subject);
  // A document would itself become context, and an output channel is saved to the disk.
  // With the focus, the panel would take the active editor, which a chat's question goes with.
  const panel = vscode.window.createWebviewPanel(
    "lspLlm.preview",
    "Sent from Here",
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
    { localResourceRoots: [] },
  );
  const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'">`;
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  panel.webview.html = `<!doctype html>${policy}<pre>${escaped}</pre>`;
}
