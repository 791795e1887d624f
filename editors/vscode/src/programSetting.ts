/**
 * Writes the setting that says where the server is.
 *
 * It belongs to a machine, so in a remote window VS Code stores it with the Remote settings.
 */

import * as vscode from "vscode";
import { pickFile } from "./programs";
import { PROGRAM } from "./settings";

export async function chooseProgram(): Promise<void> {
  const path = await pickFile("Choose the lsp-llm program");
  if (path) await setProgram(path);
}

export async function setProgram(path: string): Promise<void> {
  await vscode.workspace
    .getConfiguration()
    .update(PROGRAM, path, vscode.ConfigurationTarget.Global);
}
