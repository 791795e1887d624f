/** The "Choose Model" command. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { findServer } from "./programs";
import { SECTION, userValue } from "./settings";

/** The output of `lsp-llm models --json`. */
interface Inventory {
  presets: {
    name: string;
    use: string;
    download_size: number;
    licence: string;
    path: string | null;
  }[];
}

const OTHER = { label: "Other…", description: "a path, owner/repo, or a name under [models]" };
const DEFAULT = { label: "Default", description: "as config.toml says, or sized to this machine" };

export async function chooseModel(): Promise<void> {
  const role = await vscode.window.showQuickPick(["completion", "chat"], {
    title: "Choose the model for",
  });
  if (!role) return;
  const picked = await vscode.window.showQuickPick(choices(role), { title: `Model for ${role}` });
  if (!picked) return;
  const model =
    picked === OTHER
      ? (await vscode.window.showInputBox({ prompt: `Enter ${OTHER.description}` }))?.trim()
      : picked.label;
  if (!model) return;
  const value = picked === DEFAULT ? undefined : model;
  await vscode.workspace
    .getConfiguration(SECTION)
    .update(`${role}.model`, value, vscode.ConfigurationTarget.Global);
}

async function choices(role: string): Promise<vscode.QuickPickItem[]> {
  const named = Object.keys(userValue(`${SECTION}.models`) ?? {}).map((label) => ({ label }));
  const presets = (await listPresets())
    .filter(({ use }) => use === role || use === "both")
    .map(({ name, path, download_size, licence }) => ({
      label: name,
      description: `${path ? "on disk" : `${(download_size / 1e9).toFixed(1)} GB`}, ${licence}`,
    }));
  return [DEFAULT, ...named, ...presets, OTHER];
}

async function listPresets(): Promise<Inventory["presets"]> {
  const program = findServer();
  if (!program) return [];
  const { stdout } = await promisify(execFile)(program, ["models", "--json"], { cwd: homedir() });
  return (JSON.parse(stdout) as Inventory).presets;
}
