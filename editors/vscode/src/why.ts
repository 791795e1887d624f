import * as vscode from "vscode";
import { withoutLinks } from "./notifications";
import type { Server } from "./server";

const INLINE_SUGGEST = "editor.inlineSuggest.enabled";
const NEVER_ASKED = `${INLINE_SUGGEST} is off, so VS Code asks for nothing while you type.`;

/** Says why the last request in the active file showed what it did. */
export async function tellWhy(server: Server): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (!document) throw new Error("Put the cursor in a file first.");
  const uri = document.uri.toString();
  const { message } = await server.command<{ message: string }>("why", { uri });
  const isAsked = vscode.workspace.getConfiguration(undefined, document).get(INLINE_SUGGEST);
  const text = isAsked ? message : `${NEVER_ASKED} ${message}`;
  // Without a button, VS Code shows only a notification's first line.
  void vscode.window.showInformationMessage(withoutLinks(text), "Close");
}
