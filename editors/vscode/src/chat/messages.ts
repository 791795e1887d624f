/** What the extension and the chat view's page say to each other. */

/** A place in a file that the model was given. Lines count from 0. */
export interface Reference {
  label: string;
  uri: string;
  line: number;
}

export interface Turn {
  role: "system" | "user" | "assistant";
  content: string;
  /** An answer that is still arriving, or was stopped, was cut off or failed. */
  unfinished?: boolean;
  given?: Reference[];
  caveats?: string[];
}

/** What an `@` may be completed to. */
export interface Mention {
  label: string;
  detail: string;
  insert: string;
}

export type CodeUse = "insert" | "apply" | "copy";

export type ToPage =
  | { type: "conversation"; turns: Turn[]; busy: boolean }
  | { type: "draft"; text: string }
  | { type: "focus" }
  | { type: "failed"; error: string }
  | { type: "selection"; label: string | undefined; sent: boolean }
  | { type: "mentions"; query: string; found: Mention[] };

export type FromPage =
  | { type: "ready" }
  | { type: "ask" | "preview"; question: string; withSelection: boolean }
  | { type: "stop" }
  | { type: "code"; use: CodeUse; code: string }
  | { type: "open"; reference: Reference }
  | { type: "mention"; query: string };
