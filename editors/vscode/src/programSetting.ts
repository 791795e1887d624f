/**
 * Writes the setting that says where the server is.
 *
 * It belongs to a machine, so in a remote window VS Code stores it with the Remote settings.
 */

import * as vscode from "vscode";
import { pickFile, programAt } from "./programs";
import { PROGRAM, userValue } from "./settings";

const KEPT = "keptProgram";

export async function chooseProgram(): Promise<void> {
  const path = await pickFile("Choose the lsp-llm program");
  if (path) await setProgram(path);
}

export async function setProgram(path: string): Promise<void> {
  await vscode.workspace
    .getConfiguration()
    .update(PROGRAM, path, vscode.ConfigurationTarget.Global);
}

/**
 * A remote window shows a path from the User settings only until any setting changes. If that path
 * works on this machine, it is copied to where it lasts.
 */
export async function keepProgram(state: vscode.Memento): Promise<void> {
  const path = userValue(PROGRAM);
  if (!vscode.env.remoteName || typeof path !== "string" || !programAt(path)) return;
  if (path === state.get(KEPT)) return;
  await setProgram(path);
  await state.update(KEPT, path);
}
