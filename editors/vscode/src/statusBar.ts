import { basename } from "node:path";
import * as vscode from "vscode";
import { DOCUMENTS } from "./client";
import { COMPARISON } from "./edit/comparison";
import type { Activity, Sign } from "./ghostText/activity";
import type { Server, Status } from "./server";

/** Says what the models are doing, and why the active file gets no suggestions if it gets none. */
export class StatusBar {
  private readonly item = vscode.window.createStatusBarItem(
    "status",
    vscode.StatusBarAlignment.Right,
  );
  private readonly listeners: vscode.Disposable;
  private silent?: string;
  private asked = 0;

  constructor(
    private readonly server: Server,
    private readonly activity: Activity,
  ) {
    const refresh = this.refresh.bind(this);
    this.listeners = vscode.Disposable.from(
      server.onStatus(refresh),
      activity.onChange(this.show.bind(this)),
      vscode.window.onDidChangeActiveTextEditor(refresh),
      // Also fired when a document's language changes.
      vscode.workspace.onDidOpenTextDocument(refresh),
      vscode.workspace.onDidSaveTextDocument(refresh),
    );
    Object.assign(this.item, { name: "lsp-llm", command: "lspLlm.menu" });
    this.show();
    this.item.show();
  }

  get summary(): string {
    const { status } = this.server;
    const chat = status.chat?.state === "error" ? ` Chat failed: ${status.chat.message}` : "";
    return suggestionsSummary(status, this.silent) + chat;
  }

  async refresh(): Promise<void> {
    this.show();
    const asked = ++this.asked;
    const document = vscode.window.activeTextEditor?.document;
    const silent = document && (await this.whySilent(document));
    if (asked !== this.asked) return;
    this.silent = silent;
    this.show();
  }

  dispose(): void {
    this.listeners.dispose();
    this.item.dispose();
  }

  private async whySilent(document: vscode.TextDocument): Promise<string | undefined> {
    if (vscode.languages.match(DOCUMENTS, document)) return this.server.whySilent(document.uri);
    if (["output", COMPARISON].includes(document.uri.scheme)) return undefined;
    return "Only files, untitled files and notebook cells get suggestions.";
  }

  private show(): void {
    const { status } = this.server;
    const failed = status.state === "error" || status.chat?.state === "error";
    const background = status.state === "error" ? "errorBackground" : "warningBackground";
    this.item.text = label(status, this.activity.sign, this.silent);
    this.item.tooltip = this.summary;
    this.item.backgroundColor = failed
      ? new vscode.ThemeColor(`statusBarItem.${background}`)
      : undefined;
  }
}

function suggestionsSummary({ state, message, enabled, info }: Status, silent?: string): string {
  if (state === "error") return message ?? "Error";
  if (enabled === false) return "Suggestions are paused.";
  if (state !== "idle" && state !== "ready") return message ?? "Starting the server.";
  if (silent) return silent;
  if (state === "idle") return "The model loads when you first type.";
  return `Suggesting with ${basename(info?.name ?? "the model")}.`;
}

function label({ state, enabled, chat }: Status, sign: Sign, silent?: string): string {
  if (state === "error") return "$(error) lsp-llm: error";
  if (enabled === false) return "$(debug-pause) lsp-llm: paused";
  if (state !== "idle" && state !== "ready") return `$(loading~spin) lsp-llm: ${state}`;
  if (chat?.state === "error") return "$(warning) lsp-llm: chat failed";
  if (silent) return "$(circle-slash) lsp-llm: off in this file";
  if (sign === "empty") return "$(circle-slash) lsp-llm: no suggestion";
  const icon = sign === "working" ? "$(loading~spin)" : "$(sparkle)";
  return state === "ready" ? `${icon} lsp-llm: ready` : `${icon} lsp-llm`;
}
