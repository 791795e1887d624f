/** What the chat takes from the active editor, and puts into it. */

import { posix } from "node:path";
import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { DOCUMENTS } from "../client";
import { editIn } from "../editing";
import type { Reference } from "./messages";

const CODE_BLOCK = /^(`{3,})[^`\n]*\n([^]*?)\n\1$/gm;

/** The selected code. */
export interface Quote {
  label: string;
  uri: string;
  code: string;
  language: string;
}

export function selectedQuote(): Quote | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const { document, selection } = editor;
  const code = document.getText(selection).replaceAll("\r\n", "\n").trimEnd();
  if (!code) return undefined;
  const lines = `${selection.start.line + 1}-${lastLineOf(selection) + 1}`;
  return {
    label: `${posix.basename(document.uri.path)}:${lines}`,
    uri: document.uri.toString(),
    code,
    language: document.languageId,
  };
}

export function fenced({ code, language }: Quote): string {
  let fence = "```";
  while (code.includes(fence)) fence += "`";
  return `${fence}${language}\n${code}\n${fence}`;
}

/** Whether a code block of the message holds this code. An action quotes whole lines, unindented. */
export function isQuotedIn(message: string, { code }: Quote): boolean {
  const unindented = (text: string) => text.replace(/^[ \t]+/gm, "").trim();
  const wanted = unindented(code);
  return [...message.matchAll(CODE_BLOCK)].some(([, , block = ""]) =>
    wanted.includes("\n") ? unindented(block).includes(wanted) : unindented(block) === wanted,
  );
}

/** Where the user is, as `lsp-llm.chat` takes it. */
export function origin(): { origin: { uri: string; position: lsp.Position } } | { project: true } {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !vscode.languages.match(DOCUMENTS, editor.document)) return { project: true };
  const { line, character } = editor.selection.active;
  return { origin: { uri: editor.document.uri.toString(), position: { line, character } } };
}

/** Inserts whole lines: on the cursor's line if that is blank, else below it or the selection. */
export async function insert(code: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file to insert the code into.");
  if (!code) return;
  const { document, selection } = editor;
  const first = document.lineAt(selection.start);
  const last = selection.isEmpty ? first : document.lineAt(lastLineOf(selection));
  const indent = first.text.slice(0, first.firstNonWhitespaceCharacterIndex);
  const lines = code.split("\n").map((line) => (line && !/^\s/.test(code) ? indent + line : line));
  const fills = selection.isEmpty && first.isEmptyOrWhitespace;
  const inserted = await editIn(editor, (edit) => {
    if (fills) edit.replace(first.range, lines.join("\n"));
    else edit.insert(last.range.end, `\n${lines.join("\n")}`);
  });
  if (!inserted) throw new Error("The code could not be inserted.");
  const { end } = document.lineAt(last.lineNumber + lines.length - (fills ? 1 : 0)).range;
  editor.selection = new vscode.Selection(end, end);
  editor.revealRange(editor.selection);
  await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
}

export async function open({ uri, line }: Reference): Promise<void> {
  const selection = new vscode.Range(line, 0, line, 0);
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection });
}

function lastLineOf({ end }: vscode.Selection): number {
  return end.character === 0 ? end.line - 1 : end.line;
}
