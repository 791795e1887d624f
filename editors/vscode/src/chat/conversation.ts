import * as vscode from "vscode";
import { isCancellation, type Server } from "../server";
import { origin } from "./editor";
import type { Reference, Turn } from "./messages";
import type { Notes } from "./notes";

/** An answer that is still arriving is saved this often, so that a reload loses little of it. */
const SAVE_MS = 2000;

interface Answer {
  text: string;
  given?: Reference[];
  caveats?: string[];
}

/** One conversation, and the chat document that keeps it from its first answer on. */
export class Conversation {
  turns: Turn[] = [];
  private answering?: vscode.CancellationTokenSource;
  private saving: Promise<unknown> = Promise.resolve();
  /** The document then lacks turns, and must not be read over them. */
  private saveFailed = false;

  constructor(
    private readonly server: Server,
    private readonly notes: Notes,
    private readonly onChange: () => void,
    public uri?: string,
  ) {}

  get isBusy(): boolean {
    return this.answering !== undefined;
  }

  /** Takes over what the document holds, which the user or another window may have edited. */
  async read(): Promise<void> {
    await this.saving;
    if (!this.uri || this.saveFailed) return;
    if (!(await exists(this.uri))) {
      this.uri = undefined;
      return;
    }
    const { uri } = this;
    const { messages } = await this.server.command<{ messages: Turn[] }>("readChat", { uri });
    this.turns = this.notes.addTo(uri, messages).map((read, index) => {
      const known = this.turns[index];
      return known?.content.trim() === read.content.trim() ? known : read;
    });
    this.onChange();
  }

  /** The argument of `lsp-llm.chat` for one more question. */
  async request(content: string, quotes: string | undefined): Promise<object> {
    await this.read();
    return { messages: plain([...this.turns, { role: "user", content }]), quotes, ...origin() };
  }

  /**
   * A question that gets no answer is taken out again, and `onUnanswered` is called.
   * `quotes` is the document that it quotes, so that the server can refuse a secret one.
   */
  async ask(content: string, quotes: string | undefined, onUnanswered: () => void): Promise<void> {
    const { token } = (this.answering = new vscode.CancellationTokenSource());
    const answer: Turn = { role: "assistant", content: "" };
    const question: Turn = { role: "user", content };
    let savedAt = 0;
    const receive = ({ text = "", given }: Partial<Answer>) => {
      if (token.isCancellationRequested) return;
      answer.content += text;
      answer.given ??= given;
      this.onChange();
      if (!answer.content.trim() || Date.now() - savedAt < SAVE_MS) return;
      savedAt = Date.now();
      this.save().catch(() => undefined); // The last save tells what is wrong.
    };
    try {
      const request = await this.request(content, quotes);
      this.turns.push(question, answer);
      this.onChange();
      const { text, given, caveats } = await this.server.stream<Answer>(
        "chat",
        request,
        token,
        receive,
      );
      Object.assign(answer, { content: text, given, caveats });
      if (!text.trim())
        throw new Error(["The model gave no answer.", ...(caveats ?? [])].join(" "));
    } catch (error) {
      if (!isCancellation(error)) throw error;
    } finally {
      const answered = answer.content.trim() !== "";
      if (!answered) this.turns = this.turns.filter((turn) => turn !== question && turn !== answer);
      this.answering = undefined;
      this.onChange();
      if (answered) {
        await this.save();
        if (this.uri) await this.notes.keep(this.uri, this.turns);
      } else onUnanswered();
    }
  }

  stop(): void {
    this.answering?.cancel();
  }

  /** One at a time, since the first save makes the document. */
  private async save(): Promise<void> {
    const messages = plain(this.turns);
    const saved = this.saving.then(async () => {
      const request = { uri: this.uri, messages };
      this.uri = (await this.server.command<{ uri: string }>("saveChat", request)).uri;
      this.onChange();
    });
    this.saving = saved.then(
      () => (this.saveFailed = false),
      () => (this.saveFailed = true),
    );
    await saved;
  }
}

function plain(turns: Turn[]): Turn[] {
  return turns.map(({ role, content }) => ({ role, content }));
}

async function exists(uri: string): Promise<boolean> {
  return vscode.workspace.fs.stat(vscode.Uri.parse(uri)).then(Boolean, () => false);
}
