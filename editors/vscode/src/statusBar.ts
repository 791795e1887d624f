import { basename } from "node:path";
import * as vscode from "vscode";
import type { Activity, Sign } from "./ghostText/activity";
import type { Server, Status } from "./server";

export function createStatusBar(server: Server, activity: Activity): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "lsp-llm";
  item.command = "lspLlm.menu";
  const show = () => {
    const { status } = server;
    item.text = label(status, activity.sign);
    item.tooltip = summary(status);
    item.backgroundColor =
      status.state === "error" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
  };
  show();
  item.show();
  return vscode.Disposable.from(item, server.onStatus(show), activity.onChange(show));
}

export function summary({ state, message, enabled, info }: Status): string {
  if (state === "error") return message ?? "Error";
  if (enabled === false) return "Suggestions are paused.";
  if (state === "idle") return "The model loads when you first type.";
  if (state === "ready") return `Suggesting with ${basename(info?.name ?? "the model")}.`;
  return message ?? "Starting the server.";
}

function label({ state, enabled }: Status, sign: Sign): string {
  if (state === "error") return "$(error) lsp-llm: error";
  if (enabled === false) return "$(debug-pause) lsp-llm: paused";
  if (state !== "idle" && state !== "ready") return `$(loading~spin) lsp-llm: ${state}`;
  if (sign === "empty") return "$(circle-slash) lsp-llm: no suggestion";
  const icon = sign === "working" ? "$(loading~spin)" : "$(sparkle)";
  return state === "ready" ? `${icon} lsp-llm: ready` : `${icon} lsp-llm`;
}
