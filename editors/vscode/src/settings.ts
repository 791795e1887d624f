/** The settings that the user set. VS Code's defaults stay here, or they would hide config.toml. */

import * as vscode from "vscode";
import { contributes } from "../package.json";

export const SECTION = "lsp-llm";
export const PROGRAM = "lsp-llm.server.path";

type Tree = Record<string, unknown>;

/** The server treats `workspace` like a repository's .lsp-llm.toml: it may only narrow. */
export function serverSettings(): Tree {
  const user: Tree = {};
  const workspace: Tree = {};
  for (const [key, { scope }] of Object.entries(contributes.configuration.properties)) {
    if (key === PROGRAM) continue;
    const set = vscode.workspace.getConfiguration().inspect(key);
    const path = key.split(".").slice(1);
    put(user, path, set?.globalValue);
    if (scope === "window") put(workspace, path, set?.workspaceValue);
  }
  return Object.keys(workspace).length > 0 ? { ...user, workspace } : user;
}

export function userValue(key: string): unknown {
  return vscode.workspace.getConfiguration().inspect(key)?.globalValue;
}

function put(tree: Tree, [name, ...rest]: string[], value: unknown): void {
  if (name === undefined || value === undefined) return;
  if (rest.length > 0) put((tree[name] ??= {}) as Tree, rest, value);
  else tree[name] = value;
}
