/** The chat view: one conversation, kept until the window closes. */

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import { messageOf } from "../notifications";
import type { Server } from "../server";
import { insertAtCursor, selectionLabel, withSelectedCode } from "./editor";
import type { FromPage, ToPage, Turn } from "./messages";

export const CHAT_VIEW = "lspLlm.chat";

export class ChatView implements vscode.WebviewViewProvider {
  private page?: vscode.Webview;
  private turns: Turn[] = [];
  private answering?: vscode.CancellationTokenSource;

  constructor(
    private readonly root: vscode.Uri,
    private readonly server: Server,
  ) {}

  async resolveWebviewView(view: vscode.WebviewView): Promise<void> {
    const page = (this.page = view.webview);
    const showSelection = this.showSelection.bind(this);
    const listeners = vscode.Disposable.from(
      page.onDidReceiveMessage(this.receive.bind(this)),
      vscode.window.onDidChangeTextEditorSelection(showSelection),
      vscode.window.onDidChangeActiveTextEditor(showSelection),
    );
    view.onDidDispose(() => {
      listeners.dispose();
      this.page = undefined;
    });
    page.options = { enableScripts: true, localResourceRoots: [this.root] };
    const html = await readFile(vscode.Uri.joinPath(this.root, "media/chat.html").fsPath, "utf8");
    page.html = html
      .replaceAll("{{origin}}", page.cspSource)
      .replaceAll("{{nonce}}", randomUUID())
      .replaceAll("{{root}}", page.asWebviewUri(this.root).toString());
  }

  clear(): void {
    this.turns = [];
    this.stop();
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "ready":
        this.showConversation();
        this.showSelection();
        break;
      case "ask":
        await this.ask(message.question, message.withSelection);
        break;
      case "stop":
        this.stop();
        break;
      case "insert":
        await insertAtCursor(message.code);
    }
  }

  private async ask(question: string, withSelection: boolean): Promise<void> {
    if (this.answering) return;
    const before = this.turns;
    const { content, quotes } = withSelection ? withSelectedCode(question) : { content: question };
    const messages: Turn[] = [...before, { role: "user", content }];
    const answer: Turn = { role: "assistant", content: "" };
    const { token } = (this.answering = new vscode.CancellationTokenSource());
    this.turns = [...messages, answer];
    this.showConversation();
    try {
      const whole = await this.server.chat({ messages, quotes }, token, (piece) => {
        if (token.isCancellationRequested) return;
        answer.content += piece;
        this.showConversation();
      });
      if (token.isCancellationRequested) return;
      answer.content = whole;
      this.finish();
    } catch (error) {
      if (token.isCancellationRequested) return;
      this.finish();
      this.post({ type: "failed", error: messageOf(error), question });
    }
  }

  private stop(): void {
    this.answering?.cancel();
    this.finish();
  }

  /** A question that got no answer is dropped, since chat templates want the roles to alternate. */
  private finish(): void {
    this.answering = undefined;
    if (this.turns.at(-1)?.content === "") this.turns = this.turns.slice(0, -2);
    this.showConversation();
  }

  private showConversation(): void {
    this.post({ type: "conversation", turns: this.turns, busy: this.answering !== undefined });
  }

  private showSelection(): void {
    this.post({ type: "selection", label: selectionLabel() });
  }

  private post(message: ToPage): void {
    void this.page?.postMessage(message);
  }
}
