import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";

export interface PlaceParams {
  textDocument: lsp.VersionedTextDocumentIdentifier;
  position: lsp.Position;
}

export function rangeFrom({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

/** A position in one version of a document: what an answer of the server is good for. */
export class Place {
  private constructor(readonly params: PlaceParams) {}

  static of({ textDocument, position }: PlaceParams): Place {
    const { line, character } = position;
    return new Place({ textDocument, position: { line, character } });
  }

  static in({ uri, version }: vscode.TextDocument, position: vscode.Position): Place {
    return Place.of({ textDocument: { uri: uri.toString(), version }, position });
  }

  /** Undefined without an editor, and while text is selected. */
  static ofCursor(): Place | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor?.selection.isEmpty) return undefined;
    return Place.in(editor.document, editor.selection.active);
  }

  equals(other: Place | undefined): boolean {
    const { textDocument, position } = this.params;
    return (
      textDocument.uri === other?.params.textDocument.uri &&
      textDocument.version === other.params.textDocument.version &&
      position.line === other.params.position.line &&
      position.character === other.params.position.character
    );
  }

  get hasCursor(): boolean {
    return this.equals(Place.ofCursor());
  }
}
