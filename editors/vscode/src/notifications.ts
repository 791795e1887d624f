import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { MessageType } from "vscode-languageclient/node";

/** A message can quote a repository's files, and VS Code would make `[a](command:b)` a link. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}

/** In a quick pick's item or a code lens, VS Code would draw `$(name)` as an icon. */
export function withoutIcons(text: string): string {
  return text.replace(/\$\([a-z\d-]+(?:~[a-z]+)?\)/gi, "\\$&");
}

export function showMessage(params: lsp.ShowMessageParams): void {
  void askUser(params);
}

/** A notification with a button for each action. It takes no keys from the editor. */
export async function askUser({
  type,
  message,
  actions = [],
}: lsp.ShowMessageRequestParams): Promise<lsp.MessageActionItem | null> {
  const text = withoutLinks(message);
  let picked;
  if (type === MessageType.Error) picked = vscode.window.showErrorMessage(text, ...actions);
  else if (type === MessageType.Warning) picked = vscode.window.showWarningMessage(text, ...actions);
  else picked = vscode.window.showInformationMessage(text, ...actions);
  return (await picked) ?? null;
}

export async function showingErrors(run: () => unknown): Promise<void> {
  try {
    await run();
  } catch (error) {
    showMessage({ type: MessageType.Error, message: messageOf(error) });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
