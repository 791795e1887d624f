/** The settings that the user set. VS Code's defaults stay here, or they would hide config.toml. */

import * as vscode from "vscode";
import { contributes } from "../package.json";

export const SECTION = "lsp-llm";
export const PROGRAM = "lsp-llm.server.path";

const DECLARED: Record<string, { scope: string }> = contributes.configuration.properties;

type Tree = Record<string, unknown>;

/** The server treats `workspace` like a repository's .lsp-llm.toml: it may only narrow. */
export function serverSettings(): Tree {
  const user: Tree = {};
  const workspace: Tree = {};
  for (const [key, { scope }] of Object.entries(DECLARED)) {
    if (key === PROGRAM) continue;
    const set = vscode.workspace.getConfiguration().inspect(key);
    const path = key.split(".").slice(1);
    put(user, path, userValue(key));
    if (scope === "window") put(workspace, path, set?.workspaceValue);
    else if (scope === "resource") put(workspace, path, listOfAllFolders(key));
  }
  return Object.keys(workspace).length > 0 ? { ...user, workspace } : user;
}

/**
 * A remote window should take a machine's settings from the Remote tab alone, but for a while after
 * it opens it also shows those of the local machine (microsoft/vscode#316651).
 */
export function userValue(key: string): unknown {
  const set = vscode.workspace.getConfiguration().inspect(key);
  const remoteOnly = vscode.env.remoteName && DECLARED[key]?.scope === "machine";
  return remoteOnly && set && "globalRemoteValue" in set ? set.globalRemoteValue : set?.globalValue;
}

/** In a multi-root workspace, each folder's list adds to that of the workspace's own file. */
function listOfAllFolders(key: string): unknown[] | undefined {
  const items = [undefined, ...(vscode.workspace.workspaceFolders ?? [])].flatMap((folder) => {
    const set = vscode.workspace.getConfiguration(undefined, folder).inspect(key);
    return (folder ? set?.workspaceFolderValue : set?.workspaceValue) ?? [];
  });
  return items.length > 0 ? [...new Set(items)] : undefined;
}

function put(tree: Tree, [name, ...rest]: string[], value: unknown): void {
  if (name === undefined || value === undefined) return;
  if (rest.length > 0) put((tree[name] ??= {}) as Tree, rest, value);
  else tree[name] = value;
}
