/** Finds a Python that can run the installer. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import { candidates, findProgram } from "./programs";

export type Command = [program: string, ...args: string[]];

/** Not in the workspace, whose files could name another package index. */
export const OUTSIDE = { cwd: homedir(), windowsHide: true };

const VERSIONS = ["3.15", "3.14", "3.13", "3.12", "3.11"];
const NAMES = [...VERSIONS.map((version) => `python${version}`), "python3", "py", "python"];
const IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))";
const PROBE_MS = 15_000;
/** Apple's is too old, and without its developer tools it opens a dialog that asks for them. */
const APPLES_PYTHON = "/usr/bin/python3";

/** Each is tried, since it may be too old, or Windows' stand-in that leads to its store. */
export async function findPython(): Promise<Command | undefined> {
  const options = { ...OUTSIDE, timeout: PROBE_MS };
  for (const python of candidates(NAMES)) {
    if (process.platform === "darwin" && python === APPLES_PYTHON) continue;
    const probe = promisify(execFile)(python, ["-I", "-c", IS_NEW_ENOUGH], options);
    if (await probe.then(Boolean, () => false)) return [python];
  }
  const uv = findProgram("uv");
  return uv ? [uv, "run", "--no-project", "--python", ">=3.11,<3.16", "python"] : undefined;
}
