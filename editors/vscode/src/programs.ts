/** Finds programs. An editor started from a desktop often lacks the shell's PATH. */

import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import * as vscode from "vscode";
import { PROGRAM, userValue } from "./settings";

/** Undefined if it is not installed. A path that the user set is never passed over. */
export function findServer(): string | undefined {
  const setting = userValue(PROGRAM);
  if (typeof setting !== "string" || !setting) return findProgram("lsp-llm");
  const found = programAt(setting);
  if (found) return found;
  const tab = vscode.env.remoteName ? " on the Remote tab" : "";
  throw new Error(`${setting} is not a program. Correct or remove the setting ${PROGRAM}${tab}.`);
}

/** What a path or a name, as the user writes it, stands for. */
function programAt(written: string): string | undefined {
  const path = unquoted(written).replace(/^~(?=[\\/])/, homedir);
  return isAbsolute(path) ? [path, executable(path)].find(isProgram) : findProgram(path);
}

export function findProgram(name: string): string | undefined {
  return candidates([name]).find(isProgram);
}

/** The files of these names in the folders where programs are. */
export function candidates(names: string[]): string[] {
  const { PATH, UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME, XDG_DATA_HOME } = process.env;
  const folders = [
    ...(PATH?.split(delimiter).map(unquoted) ?? []),
    UV_TOOL_BIN_DIR,
    PIPX_BIN_DIR,
    XDG_BIN_HOME,
    XDG_DATA_HOME && join(XDG_DATA_HOME, "..", "bin"),
    join(homedir(), ".local", "bin"),
    "/opt/homebrew/bin",
    "/usr/local/bin",
  ];
  // A relative folder could be in the workspace, which must not supply a program.
  return folders
    .flatMap((folder) => (folder && isAbsolute(folder) ? folder : []))
    .flatMap((folder) => names.map((name) => join(folder, executable(name))))
    .filter(isPresent);
}

/** A file of the machine that the server runs on. */
export async function pickFile(
  title: string,
  filters?: Record<string, string[]>,
): Promise<string | undefined> {
  const defaultUri = vscode.Uri.file(homedir());
  const picked = await vscode.window.showOpenDialog({ title, filters, defaultUri });
  return picked?.[0]?.fsPath;
}

/** Windows allows quotes around an entry of the PATH, and its "Copy as path" adds them. */
function unquoted(path: string): string {
  return path.replace(/^"(.*)"$/, "$1");
}

function executable(name: string): string {
  return process.platform === "win32" && !/\.exe$/i.test(name) ? `${name}.exe` : name;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Without following it: a program from Microsoft's store is a link that only Windows can follow. */
function isPresent(path: string): boolean {
  try {
    return !lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}
