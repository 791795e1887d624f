/** What the extension and the chat view's page say to each other. */

export interface Turn {
  role: "user" | "assistant";
  content: string;
}

export type ToPage =
  | { type: "conversation"; turns: Turn[]; busy: boolean }
  | { type: "failed"; error: string; question: string }
  | { type: "selection"; label: string | undefined };

export type FromPage =
  | { type: "ready" }
  | { type: "ask"; question: string; withSelection: boolean }
  | { type: "stop" }
  | { type: "insert"; code: string };
