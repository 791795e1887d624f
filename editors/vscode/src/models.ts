/** The "Choose Model" command. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { findServer, pickFile } from "./programs";
import type { Status } from "./server";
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

const BROWSE = { label: "Browse…", description: "a GGUF file, or a folder's config.json" };
const OTHER = { label: "Other…", description: "a path, owner/repo, or a name under [models]" };
const DEFAULT = { label: "Default", description: "as config.toml says, or sized to this machine" };

export async function chooseModel({ model, chat }: Status): Promise<void> {
  const roles = [
    { label: "completion", description: model },
    { label: "chat", description: chat?.model },
  ];
  const role = (await vscode.window.showQuickPick(roles, { title: "Choose the model for" }))?.label;
  if (!role) return;
  const setting = userValue(`${SECTION}.${role}.model`);
  const current = typeof setting === "string" ? setting : undefined;
  const picked = await vscode.window.showQuickPick(choices(role, current), {
    title: `Model for ${role}`,
  });
  const chosen = picked && (await modelOf(picked.label, current));
  if (!chosen) return;
  const value = chosen === DEFAULT.label ? undefined : chosen;
  await vscode.workspace
    .getConfiguration(SECTION)
    .update(`${role}.model`, value, vscode.ConfigurationTarget.Global);
}

async function modelOf(label: string, value: string | undefined): Promise<string | undefined> {
  if (label === OTHER.label) {
    const prompt = `Enter ${OTHER.description}`;
    return (await vscode.window.showInputBox({ prompt, value }))?.trim();
  }
  if (label !== BROWSE.label) return label;
  // On Windows and Linux, one dialog cannot offer both files and folders.
  const path = await pickFile("Choose a model", { Models: ["gguf", "json"] });
  return path?.endsWith(".json") ? dirname(path) : path;
}

/** The current model comes first. */
async function choices(role: string, current = DEFAULT.label): Promise<vscode.QuickPickItem[]> {
  const named = Object.keys(userValue(`${SECTION}.models`) ?? {}).map((label) => ({ label }));
  const presets = (await listPresets())
    .filter(({ use }) => use === role || use === "both")
    .map(({ name, path, download_size, licence }) => ({
      label: name,
      description: `${path ? "on disk" : `${(download_size / 1e9).toFixed(1)} GB`}, ${licence}`,
    }));
  const known: vscode.QuickPickItem[] = [DEFAULT, ...named, ...presets];
  const about = known.find(({ label }) => label === current)?.description;
  const marked = {
    label: current,
    description: about ? `current; ${about}` : "current",
    iconPath: new vscode.ThemeIcon("check"),
  };
  return [marked, ...known.filter(({ label }) => label !== current), BROWSE, OTHER];
}

async function listPresets(): Promise<Inventory["presets"]> {
  const program = findServer();
  if (!program) return [];
  const options = { cwd: homedir(), windowsHide: true };
  const { stdout } = await promisify(execFile)(program, ["models", "--json"], options);
  return (JSON.parse(stdout) as Inventory).presets;
}
