import * as vscode from "vscode";
import { MessageType, type ShowMessageParams } from "vscode-languageclient/node";

/** A message can quote a repository's files, and VS Code would make `[a](command:b)` a link. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}

export function showMessage({ type, message }: ShowMessageParams): void {
  const text = withoutLinks(message);
  if (type === MessageType.Error) void vscode.window.showErrorMessage(text);
  else if (type === MessageType.Warning) void vscode.window.showWarningMessage(text);
  else void vscode.window.showInformationMessage(text);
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
