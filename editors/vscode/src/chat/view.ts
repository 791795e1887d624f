import * as vscode from "vscode";
import { messageOf } from "../notifications";
import { preview } from "../sent";
import type { Server } from "../server";
import { Conversation } from "./conversation";
import { fenced, insert, isQuotedIn, open, selectedQuote } from "./editor";
import { pickChat } from "./history";
import type { CodeUse, FromPage, Mention } from "./messages";
import { Notes } from "./notes";
import { CHAT_VIEW, ChatPage } from "./page";

/** The key under which the workspace remembers the chat document that the view shows. */
const OPEN_CHAT = "openChat";

/** The chat view: joins the conversation, the page that draws it and the active editor. */
export class ChatView {
  private readonly page: ChatPage;
  private readonly listeners: vscode.Disposable;
  private conversation: Conversation;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly apply: (code: string) => Promise<void>,
  ) {
    this.page = new ChatPage(context.extensionUri, (message) => {
      void this.showingErrors(() => this.receive(message));
    });
    this.conversation = this.conversationIn(context.workspaceState.get(OPEN_CHAT));
    const showSelection = this.showSelection.bind(this);
    this.listeners = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(CHAT_VIEW, this.page, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      vscode.window.onDidChangeTextEditorSelection(showSelection),
      vscode.window.onDidChangeActiveTextEditor(showSelection),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => this.readIfShown(uri)),
    );
  }

  async show(): Promise<void> {
    await this.page.show();
  }

  async begin(): Promise<void> {
    this.switchTo(this.conversationIn(undefined));
    await this.show();
  }

  async reopen(): Promise<void> {
    const uri = await pickChat(this.server, this.conversation.uri);
    if (uri && uri !== this.conversation.uri) {
      const picked = this.conversationIn(uri);
      await picked.read();
      this.switchTo(picked);
    }
    if (uri) await this.show();
  }

  async showDocument(): Promise<void> {
    const { uri } = this.conversation;
    if (!uri) throw new Error("This chat has no document until it has an answer.");
    await vscode.window.showTextDocument(vscode.Uri.parse(uri));
  }

  /** Begins a chat with an action's question: sends it, or leaves it for the user to finish. */
  async discuss(question: string, send: boolean): Promise<void> {
    await this.begin();
    if (send) await this.showingErrors(() => this.ask(question, false));
    else this.page.post({ type: "draft", text: `${question.trimEnd()}\n\n` });
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async readIfShown(saved: vscode.Uri): Promise<void> {
    const { conversation } = this;
    if (!conversation.uri || vscode.Uri.parse(conversation.uri).toString() !== saved.toString())
      return;
    await this.showingErrors(() => conversation.read());
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "ready":
        this.showConversation();
        if (!this.conversation.isBusy) await this.conversation.read();
        break;
      case "ask":
        await this.ask(message.question, message.withSelection);
        break;
      case "preview": {
        const question = withQuote(message.question, message.withSelection);
        await preview(this.server, { chat: await this.conversation.request(...question) });
        break;
      }
      case "stop":
        this.conversation.stop();
        break;
      case "code":
        await this.use(message.use, message.code);
        break;
      case "open":
        await open(message.reference);
        break;
      case "mention": {
        const { query } = message;
        const found = await this.server.command<Mention[]>("mentions", { query });
        this.page.post({ type: "mentions", query, found });
      }
    }
  }

  private async ask(typed: string, withSelection: boolean): Promise<void> {
    const giveBack = () => {
      this.page.post({ type: "draft", text: typed });
    };
    if (this.conversation.isBusy) {
      giveBack();
      return;
    }
    await this.conversation.ask(...withQuote(typed, withSelection), giveBack);
  }

  private async use(use: CodeUse, code: string): Promise<void> {
    if (use === "insert") await insert(code);
    else if (use === "apply") await this.apply(code);
    else await vscode.env.clipboard.writeText(code);
  }

  private conversationIn(uri: string | undefined): Conversation {
    const showIfCurrent = () => {
      if (conversation === this.conversation) this.showConversation();
    };
    const notes = new Notes(this.context.workspaceState);
    const conversation = new Conversation(this.server, notes, showIfCurrent, uri);
    return conversation;
  }

  private switchTo(conversation: Conversation): void {
    this.conversation.stop();
    this.conversation = conversation;
    this.showConversation();
  }

  private showConversation(): void {
    const { turns, isBusy, uri } = this.conversation;
    const { workspaceState } = this.context;
    if (uri !== workspaceState.get(OPEN_CHAT)) void workspaceState.update(OPEN_CHAT, uri);
    this.page.post({ type: "conversation", turns, busy: isBusy });
    this.showSelection();
  }

  private showSelection(): void {
    const quote = selectedQuote();
    const sent = this.conversation.turns.some(
      ({ role, content }) => role === "user" && quote && isQuotedIn(content, quote),
    );
    this.page.post({ type: "selection", label: quote?.label, sent });
  }

  private async showingErrors(run: () => Promise<void>): Promise<void> {
    try {
      await run();
    } catch (error) {
      this.page.post({ type: "failed", error: messageOf(error) });
    }
  }
}

/** The question as it is sent, and the document that it quotes. */
function withQuote(typed: string, withSelection: boolean): [string, string | undefined] {
  const quote = withSelection ? selectedQuote() : undefined;
  if (!quote || isQuotedIn(typed, quote)) return [typed, undefined];
  return [`${fenced(quote)}\n\n${typed}`, quote.uri];
}
