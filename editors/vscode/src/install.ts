/** Installs the server from the wheel inside the extension, so that the two always match. */

import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { findProgram } from "./programs";
import { PROGRAM } from "./settings";

const INSTALLERS = { uv: ["tool", "install"], pipx: ["install"] };

/** Whether the user agreed and the installer succeeded. */
export async function offerInstall(root: vscode.Uri): Promise<boolean> {
  const [installer] = Object.entries(INSTALLERS).flatMap(([name, verb]) => {
    const program = findProgram(name);
    return program ? { label: `Install with ${name}`, program, verb } : [];
  });
  const remedy = installer
    ? "Installing it compiles llama.cpp, which takes a C++ compiler and several minutes."
    : 'Install uv or pipx, then run "lsp-llm: Restart Server" to be offered it.';
  const choice = await vscode.window.showWarningMessage(
    `The lsp-llm program was not found. ${remedy}`,
    ...(installer ? [installer.label] : []),
    "Set Its Path",
  );
  if (!choice) return false;
  if (choice !== installer?.label) {
    await vscode.commands.executeCommand("workbench.action.openSettings", PROGRAM);
    return false;
  }
  const dist = join(root.fsPath, "dist");
  const wheels = (await readdir(dist)).filter((name) => name.endsWith(".whl"));
  const status = await runInTerminal(installer.program, [...installer.verb, join(dist, ...wheels)]);
  if (status !== 0) throw new Error("The installation failed. The terminal says why.");
  return true;
}

async function runInTerminal(program: string, args: string[]): Promise<number | undefined> {
  // Not in the workspace, whose uv.toml could name another package index.
  const process = new vscode.ProcessExecution(program, args, { cwd: homedir() });
  const scope = vscode.TaskScope.Workspace;
  const task = new vscode.Task({ type: "process" }, scope, "Install", "lsp-llm", process);
  const ended = new Promise<number | undefined>((resolve) => {
    const listener = vscode.tasks.onDidEndTaskProcess(({ execution, exitCode }) => {
      if (execution.task.source !== task.source) return;
      listener.dispose();
      resolve(exitCode);
    });
  });
  await vscode.tasks.executeTask(task);
  return ended;
}
