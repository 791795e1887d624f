/** Installs the server from the wheel inside the extension, so that the two always match. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";
import { messageOf, withoutLinks } from "./notifications";
import { findServer } from "./programs";
import { chooseProgram, setProgram } from "./programSetting";
import { type Command, findPython, OUTSIDE } from "./python";

const OFFER = "It can be installed for you, under .local in your home folder.";
/** A running editor never sees what Python's installer adds to the PATH. */
const GET_PYTHON =
  "Install [Python](https://www.python.org/downloads/) 3.11 or newer and restart VS Code, " +
  "and it can be installed for you.";
const INSTALLING = "Installing lsp-llm ([details](command:lspLlm.showLog))";
const CANCELLED = 'The installation was cancelled. "lsp-llm: Restart Server" offers it again.';

/** The offer to install, and the installer while it runs. It ends with the window. */
export class Installation {
  private installer?: ChildProcess;

  constructor(
    private readonly root: vscode.Uri,
    private readonly log: vscode.OutputChannel,
  ) {}

  /** Whether the user agreed and the installer succeeded. */
  async offer(): Promise<boolean> {
    if (this.installer) {
      void vscode.window.showInformationMessage("lsp-llm is already being installed.");
      return false;
    }
    const python = await findPython();
    const choice = await vscode.window.showWarningMessage(
      `The lsp-llm program was not found. ${python ? OFFER : GET_PYTHON}`,
      ...(python ? ["Install"] : []),
      "Set Its Path",
    );
    if (choice === "Set Its Path") await chooseProgram();
    return choice === "Install" && python !== undefined && this.install(python);
  }

  dispose(): void {
    if (this.installer) end(this.installer);
  }

  private async install(python: Command): Promise<boolean> {
    if (findServer()) return true; // Every window makes the offer, and another has taken it.
    if (this.installer) return this.offer();
    const location = vscode.ProgressLocation.Notification;
    let installed;
    try {
      installed = await vscode.window.withProgress(
        { location, title: INSTALLING, cancellable: true },
        (progress, token) => this.run(python, progress, token),
      );
    } catch (error) {
      this.log.show(true);
      const failure = `The installation failed. ${withoutLinks(messageOf(error))}`;
      const again = await vscode.window.showErrorMessage(failure, "Try Again");
      return again !== undefined && this.install(python);
    }
    if (!installed) void vscode.window.showInformationMessage(CANCELLED);
    else if (!findServer()) await setProgram(installed);
    return installed !== undefined;
  }

  /** The installed command's path, or undefined if the user cancelled. */
  private async run(
    [program, ...args]: Command,
    progress: vscode.Progress<{ message: string }>,
    token: vscode.CancellationToken,
  ): Promise<string | undefined> {
    const script = vscode.Uri.joinPath(this.root, "dist", "install.py").fsPath;
    const installer = (this.installer = spawn(program, [...args, "-X", "utf8", script], {
      ...OUTSIDE,
      stdio: ["ignore", "pipe", "pipe"],
    }));
    token.onCancellationRequested(() => {
      end(installer);
    });
    const lines: string[] = [];
    let step = "";
    createInterface(installer.stderr).on("line", (line) => {
      this.log.appendLine(line);
      lines.push(line);
      if (!line) return;
      if (!isDetail(line)) step = line;
      progress.report({ message: withoutLinks(line === step ? step : `${step} ${line.trim()}`) });
    });
    const [output] = await Promise.all([text(installer.stdout), once(installer, "close")]).finally(
      () => (this.installer = undefined),
    );
    if (installer.exitCode === 0) return output.trimEnd().split(/\r?\n/).at(-1);
    if (token.isCancellationRequested) return undefined;
    throw new Error(causeIn(lines));
  }
}

function isDetail(line: string): boolean {
  return line.startsWith(" ");
}

/** The installer's verdict follows an empty line, and may quote what another program printed. */
function causeIn(lines: string[]): string {
  if (!lines.includes("")) return lines.at(-1) ?? "";
  const [verdict = "", ...rest] = lines.slice(lines.lastIndexOf("") + 1);
  const lastWords = rest.filter((line) => isDetail(line) && line.trim()).at(-1) ?? "";
  return `${verdict} ${lastWords.trim()}`.trim();
}

/** On a signal, the installer ends pip. Windows has no signals: `kill` would leave pip running. */
function end(installer: ChildProcess): void {
  if (process.platform !== "win32") {
    installer.kill();
    return;
  }
  const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
  execFile(taskkill, ["/F", "/T", "/PID", String(installer.pid)], OUTSIDE, () => installer.kill());
}
