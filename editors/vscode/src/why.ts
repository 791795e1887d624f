import * as vscode from "vscode";
import { withoutLinks } from "./notifications";
import type { Server } from "./server";

/** Says why the last request in the active file showed what it did. */
export async function tellWhy(server: Server): Promise<void> {
  const uri = vscode.window.activeTextEditor?.document.uri.toString();
  if (!uri) throw new Error("Put the cursor in a file first.");
  const { message } = await server.command<{ message: string }>("why", { uri });
  // Without a button, VS Code shows only a notification's first line.
  void vscode.window.showInformationMessage(withoutLinks(message), "Close");
}
