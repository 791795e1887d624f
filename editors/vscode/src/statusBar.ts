import { basename } from "node:path";
import * as vscode from "vscode";
import type { Server, Status } from "./server";

export function createStatusBar(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "lsp-llm";
  item.command = "lspLlm.menu";
  const show = (status: Status) => {
    item.text = label(status);
    item.tooltip = summary(status);
    item.backgroundColor =
      status.state === "error" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
  };
  show(server.status);
  item.show();
  return vscode.Disposable.from(item, server.onStatus(show));
}

export function summary({ state, message, enabled, info }: Status): string {
  if (state === "error") return message ?? "Error";
  if (enabled === false) return "Suggestions are paused.";
  if (state === "idle") return "The model loads when you first type.";
  if (state === "ready") return `Suggesting with ${basename(info?.name ?? "the model")}.`;
  return message ?? "Starting the server.";
}

function label({ state, enabled }: Status): string {
  if (state === "error") return "$(error) lsp-llm: error";
  if (enabled === false) return "$(debug-pause) lsp-llm: paused";
  if (state === "idle") return "$(sparkle) lsp-llm";
  if (state === "ready") return "$(sparkle) lsp-llm: ready";
  return `$(loading~spin) lsp-llm: ${state}`;
}
