import * as vscode from "vscode";
import { isCancellation, type Server } from "../server";
import { origin } from "./editor";
import type { Reference, Turn } from "./messages";
import type { Notes } from "./notes";

/** An answer that is still arriving is saved this often, so that a reload loses little of it. */
const SAVE_MS = 2000;

interface Answer {
  text: string;
  finish_reason: "stop" | "length" | "loop";
  given?: Reference[];
  caveats?: string[];
}

/** A question with its answer as it arrives, and whether the document has them yet. */
interface Exchange {
  turns: Turn[];
  isSaved: boolean;
}

/** One conversation, and the chat document that keeps it from its first answer on. */
export class Conversation {
  turns: Turn[] = [];
  private answering?: vscode.CancellationTokenSource;
  private latest?: Exchange;
  private queue: Promise<unknown> = Promise.resolve();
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

  /**
   * Takes over what the document holds, which the user or another window may have edited.
   * An answer that is arriving stays, with its question.
   */
  read(): Promise<void> {
    const { latest } = this;
    return this.inOrder(() => this.readAround(latest));
  }

  private async readAround(latest: Exchange | undefined): Promise<void> {
    const { uri } = this;
    if (!uri || this.saveFailed) return;
    if (!(await exists(uri))) {
      this.uri = undefined;
      return;
    }
    const { messages } = await this.server.command<{ messages: Turn[] }>("readChat", { uri });
    const turns = this.notes.addTo(uri, messages).map((read, index) => {
      const known = this.turns[index];
      return known?.content.trim() === read.content.trim() ? known : read;
    });
    if (latest?.isSaved) turns.splice(turns.findLastIndex(({ role }) => role === "user"));
    this.turns = [...turns, ...this.turns.filter((turn) => latest?.turns.includes(turn))];
    this.onChange();
  }

  /** The argument of `lsp-llm.chat` for one more question. */
  async request(content: string, quotes: string | undefined): Promise<object> {
    await this.read();
    const earlier = this.turns.map(({ role, content }) => ({ role, content }));
    return { messages: [...earlier, { role: "user", content }], quotes, ...origin() };
  }

  /**
   * A question that gets no answer is taken out again, and `onUnanswered` is called.
   * `quotes` is the document that it quotes, so that the server can refuse a secret one.
   */
  async ask(content: string, quotes: string | undefined, onUnanswered: () => void): Promise<void> {
    const { token } = (this.answering = new vscode.CancellationTokenSource());
    const answer: Turn = { role: "assistant", content: "", unfinished: true };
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
      this.latest = { turns: [question, answer], isSaved: false };
      this.turns.push(question, answer);
      this.onChange();
      const { text, finish_reason, given, caveats } = await this.server.stream<Answer>(
        "chat",
        request,
        token,
        receive,
      );
      Object.assign(answer, { content: text, given, caveats });
      answer.unfinished = finish_reason !== "stop";
      if (!text.trim())
        throw new Error(["The model gave no answer.", ...(caveats ?? [])].join(" "));
    } catch (error) {
      if (!isCancellation(error)) throw error;
    } finally {
      const answered = answer.content.trim() !== "";
      if (!answered) this.turns = this.turns.filter((turn) => turn !== question && turn !== answer);
      this.answering = this.latest = undefined;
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

  private save(): Promise<void> {
    return this.inOrder(async () => {
      const { uri, turns, latest } = this;
      const messages = turns.map(({ role, content, unfinished }) => ({ role, content, unfinished }));
      this.saveFailed = true;
      this.uri = (await this.server.command<{ uri: string }>("saveChat", { uri, messages })).uri;
      this.saveFailed = false;
      if (latest) latest.isSaved = true;
      this.onChange();
    });
  }

  /** The first save makes the document, and no save may undo an edit that is being read. */
  private inOrder(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => undefined);
    return done;
  }
}

async function exists(uri: string): Promise<boolean> {
  return vscode.workspace.fs.stat(vscode.Uri.parse(uri)).then(Boolean, () => false);
}
