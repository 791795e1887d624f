/** A next edit as the server sends it, and whether it still fits the text. */

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { rangeFrom } from "../place";

export interface NextEdit {
  id: string | number;
  text: string;
  /** What `range` must hold, with \n line ends. */
  old: string;
  range: lsp.Range;
  textDocument: lsp.OptionalVersionedTextDocumentIdentifier;
  command: lsp.Command;
  /** The error that it repairs, or leads to. */
  message?: string | null;
  /** A placeholder to type over, in the document as it is after the edit. */
  selection?: lsp.Range | null;
}

export function uriOf({ textDocument }: NextEdit): vscode.Uri {
  return vscode.Uri.parse(textDocument.uri);
}

export function rangeOf({ range }: NextEdit): vscode.Range {
  return rangeFrom(range);
}

/** Whether it changes nothing, and only leads to a place. */
export function isJump(edit: NextEdit): boolean {
  return edit.text === "" && rangeOf(edit).isEmpty;
}

export function isIn(edit: NextEdit, document: vscode.TextDocument): boolean {
  return uriOf(edit).toString() === document.uri.toString();
}

export function fits(edit: NextEdit, document: vscode.TextDocument): boolean {
  const range = rangeOf(edit);
  return (
    (edit.textDocument.version ?? document.version) === document.version &&
    document.validateRange(range).isEqual(range) &&
    document.getText(range).replaceAll("\r\n", "\n") === edit.old
  );
}
