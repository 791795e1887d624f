"""Notebook notifications as VS Code sends them. Each is a method and its parameters."""

MARKUP, CODE = 1, 2
URI = "file:///project/plots.ipynb"


def cell_uri(name):
    return f"vscode-notebook-cell:/project/plots.ipynb#{name}"


def cell(name, kind=CODE):
    return {"kind": kind, "document": cell_uri(name)}


def opened(**cells):
    """Each cell is given by name, as its kind and its text."""
    order = [cell(name, kind) for name, (kind, _) in cells.items()]
    notebook = {"uri": URI, "notebookType": "jupyter-notebook", "version": 1, "cells": order}
    texts = [_item(name, text, kind) for name, (kind, text) in cells.items()]
    return "notebookDocument/didOpen", {"notebookDocument": notebook, "cellTextDocuments": texts}


def changed(**cells):
    params = {"notebookDocument": {"uri": URI, "version": 2}, "change": {"cells": cells}}
    return "notebookDocument/didChange", params


def spliced(start, removed, **added):
    """At `start`, the cells named in `removed` give way to code cells with these texts."""
    return changed(
        structure={
            "array": {"start": start, "deleteCount": len(removed), "cells": list(map(cell, added))},
            "didOpen": [_item(name, text, CODE) for name, text in added.items()],
            "didClose": [{"uri": cell_uri(name)} for name in removed],
        }
    )


def closed(*names):
    texts = [{"uri": cell_uri(name)} for name in names]
    params = {"notebookDocument": {"uri": URI}, "cellTextDocuments": texts}
    return "notebookDocument/didClose", params


def _item(name, text, kind):
    language = "python" if kind == CODE else "markdown"
    return {"uri": cell_uri(name), "languageId": language, "version": 1, "text": text}
