/** Finds programs. An editor started from a desktop often lacks the shell's PATH. */

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { PROGRAM, userValue } from "./settings";

/** Undefined if it is not installed. A path that the user set is never passed over. */
export function findServer(): string | undefined {
  const setting = userValue(PROGRAM);
  if (typeof setting !== "string" || !setting) return findProgram("lsp-llm");
  const path = setting.replace(/^~(?=[\\/])/, homedir);
  const found = isAbsolute(path) ? [path].find(isProgram) : findProgram(path);
  if (found) return found;
  throw new Error(`${path} is not a program. Correct or remove the setting ${PROGRAM}.`);
}

export function findProgram(name: string): string | undefined {
  const { PATH, UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME, XDG_DATA_HOME } = process.env;
  const folders = [
    ...(PATH?.split(delimiter) ?? []),
    UV_TOOL_BIN_DIR,
    PIPX_BIN_DIR,
    XDG_BIN_HOME,
    XDG_DATA_HOME && join(XDG_DATA_HOME, "..", "bin"),
    join(homedir(), ".local", "bin"),
    "/opt/homebrew/bin",
    "/usr/local/bin",
  ];
  const file = process.platform === "win32" ? `${name}.exe` : name;
  // A relative folder could be in the workspace, which must not supply a program.
  return folders
    .flatMap((folder) => (folder && isAbsolute(folder) ? join(folder, file) : []))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
