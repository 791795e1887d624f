/** Installs the server from the wheel inside the extension, so that the two always match. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { withoutLinks } from "./notifications";
import { candidates, findProgram, findServer } from "./programs";
import { chooseProgram, setProgram } from "./programSetting";

type Command = [program: string, ...args: string[]];

const PYTHONS = ["python3.14", "python3.13", "python3.12", "python3.11", "python3", "py", "python"];
const IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))";
/** Not in the workspace, whose files could name another package index. */
const OUTSIDE = { cwd: homedir(), windowsHide: true };

/** Whether the user agreed and the installer succeeded. */
export async function offerInstall(root: vscode.Uri, log: vscode.OutputChannel): Promise<boolean> {
  const python = await findPython();
  const remedy = python
    ? "It can be installed for you, under .local in your home folder."
    : 'Install Python 3.11 or newer, then run "lsp-llm: Restart Server" to be offered it.';
  const choice = await vscode.window.showWarningMessage(
    `The lsp-llm program was not found. ${remedy}`,
    ...(python ? ["Install"] : []),
    "Set Its Path",
  );
  if (choice === "Set Its Path") await chooseProgram();
  if (choice !== "Install" || !python) return false;
  const installer = vscode.Uri.joinPath(root, "dist", "install.py").fsPath;
  const installed = await install([...python, "-X", "utf8", installer], log);
  if (installed && !findServer()) await setProgram(installed);
  return installed !== undefined;
}

/** Each is tried, since it may be too old, or Windows' stand-in that leads to its store. */
async function findPython(): Promise<Command | undefined> {
  for (const python of candidates(PYTHONS)) {
    const probe = promisify(execFile)(python, ["-I", "-c", IS_NEW_ENOUGH], OUTSIDE);
    if (await probe.then(Boolean, () => false)) return [python];
  }
  const uv = findProgram("uv");
  return uv ? [uv, "run", "--no-project", "--python", ">=3.11", "python"] : undefined;
}

/** The installed command's path, or undefined if the user cancelled. */
async function install(
  [program, ...args]: Command,
  log: vscode.OutputChannel,
): Promise<string | undefined> {
  const location = vscode.ProgressLocation.Notification;
  const options = { location, title: "Installing lsp-llm", cancellable: true };
  return vscode.window.withProgress(options, async (progress, token) => {
    const installer = spawn(program, args, { ...OUTSIDE, stdio: ["ignore", "pipe", "pipe"] });
    token.onCancellationRequested(() => installer.kill());
    createInterface(installer.stderr).on("line", (line) => {
      log.appendLine(line);
      if (line.trim()) progress.report({ message: withoutLinks(line) });
    });
    const [output] = await Promise.all([text(installer.stdout), once(installer, "close")]);
    if (installer.exitCode === 0) return output.trimEnd().split(/\r?\n/).at(-1);
    if (token.isCancellationRequested) return undefined;
    log.show();
    throw new Error("The installation failed. The output says why.");
  });
}
