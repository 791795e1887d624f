"""Real type checkers beside lsp-llm, and what any editor's relay must give of them."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from harness.editors.drivers import Emacs, lsp_llm
from tests.editors.scripted_server import span

PROGRAMS = Path(__file__).parents[2] / ".cache/checkers/node_modules/.bin"


class Sample(NamedTuple):
    """Two files. The second has one error, and characters that make the encodings disagree."""

    checker: str
    language: str
    major_mode: str
    files: dict[str, str]

    def write(self, folder):
        for name, text in self.files.items():
            (folder / name).write_bytes(text.encode())
        return [folder / name for name in self.files][:2]


PYTHON = Sample(
    "pyright-langserver",
    "python",
    "python-mode",
    {
        "shop.py": (
            "class Basket:\r\n"
            "    def total(self, tax: int) -> int:\r\n"
            "        return tax\r\n"
            "\r\n"
            'note = "😀é"; basket = Basket()\r\n'
        ),
        "till.py": 'from shop import basket\n\nprint("😀é", basket.total(1), basket.totl)\n',
    },
)
TYPESCRIPT = Sample(
    "typescript-language-server",
    "typescript",
    "js-mode",
    {
        "shop.ts": (
            "export class Basket {\r\n"
            "  total(tax: number): number { return tax; }\r\n"
            "}\r\n"
            "\r\n"
            "/* 😀é */ export const basket = new Basket();\r\n"
        ),
        "till.ts": (
            'import { basket } from "./shop";\n\n'
            'console.log("😀é", basket.total(1), basket.totl);\n'
        ),
        "tsconfig.json": "{}",
    },
)


# Once `list` is `set` or `Array` is `Set`, only a type checker can tell what is wrong at the end.
RETYPED = {
    PYTHON.language: 'def f(items: list):\n    print("😀", items.append(1))\n',
    TYPESCRIPT.language: (
        "export function f(items: Array<number>) {\n  console.log('😀', items.length);\n}\n"
    ),
}


def launch_beside(launch, kind, file, other, sample, ours=None):
    """Starts an editor with the command line `other` as the language's server.

    TypeScript's is kept from going online for types.
    """
    subprocess.run(["git", "init", "--quiet", file.parent], check=True)  # Eglot lists its files.
    words = [json.dumps(str(word)) for word in other]
    if kind is Emacs:
        config = f"""
            (add-to-list 'auto-mode-alist '("\\\\.ts\\\\'" . js-mode))
            (setq eglot-server-programs
                  '(((({sample.major_mode} :language-id "{sample.language}")) {" ".join(words)}
                     :initializationOptions (:disableAutomaticTypingAcquisition t))))
        """
        config += kind.config_for(ours) if ours else ""
        return launch(kind, file.name, config=config)
    config = f"""
        vim.lsp.config('other', {{
          cmd = {{ {", ".join(words)} }},
          filetypes = {{ '{sample.language}' }},
          root_markers = {{ '.git' }},
          init_options = {{ disableAutomaticTypingAcquisition = true }},
        }})
        vim.lsp.enable('other')
    """
    config += kind.config_for(ours) if ours else lsp_llm("setup", "neovim")
    return launch(kind, file.name, config=config, beside_pylsp=False)


class Asker:
    """Uses an editor's relay as lsp-llm would, through a scripted server."""

    def __init__(self, server):
        self.server = server
        self.encoding = server.capabilities["positionEncoding"]

    def range_of(self, path, word):
        """Of the word's last mention in the file."""
        before, _, _ = path.read_bytes().decode().rpartition(word)
        line, start = before.count("\n"), self._length(before.rpartition("\n")[2])
        return span((line, start), (line, start + self._length(word)))

    def relay(self, method, params):
        return self.server.request("lsp-llm/relay", {"method": method, "params": params})

    def at(self, method, path, word, **more):
        place = {
            "textDocument": {"uri": path.as_uri()},
            "position": self.range_of(path, word)["start"],
        }
        return self.relay(f"textDocument/{method}", place | more)

    def places(self, method, path, word, **more):
        found = self.at(method, path, word, **more) or []
        return [
            (
                Path(unquote(each.get("targetUri") or each["uri"])).name,
                each.get("targetSelectionRange") or each["range"],
            )
            for each in found
        ]

    def reports(self, path):
        """Each `lsp-llm/diagnostics` about the file."""
        reports = self.server.received("lsp-llm/diagnostics")
        return [each for each in reports if unquote(each["uri"]) == unquote(path.as_uri())]

    def errors(self, path):
        """In the last report; None before the first."""
        for report in self.reports(path)[-1:]:
            return [each for each in report["diagnostics"] if each["severity"] == 1]
        return None

    def _length(self, text):
        if self.encoding == "utf-8":
            return len(text.encode())
        return len(text.encode("utf-16-le")) // 2


def check_facts(asker, until, shop, till):
    """Asks what the sample's names mean. `till` is open, and `shop` is not."""
    [error] = until(lambda: asker.errors(till))
    assert error["range"] == asker.range_of(till, "totl")
    assert error["code"] in ("reportAttributeAccessIssue", 2551)
    assert error["source"] in ("Pyright", "typescript", "ts")

    basket = (shop.name, asker.range_of(shop, "basket"))
    assert asker.places("definition", till, "basket") == [basket]
    [(_, of_the_class)] = asker.places("typeDefinition", till, "basket")
    assert of_the_class["start"]["line"] == 0
    uses = asker.places("references", till, "total", context={"includeDeclaration": True})
    assert (till.name, asker.range_of(till, "total")) in uses
    assert (shop.name, asker.range_of(shop, "total")) in uses
    assert "tax" in asker.at("hover", till, "total")["contents"]["value"]
    assert "tax" in asker.at("signatureHelp", till, "1")["signatures"][0]["label"]
    assert asker.at("definition", till, "é") is None

    members = asker.at("completion", till, "totl")
    assert members["isIncomplete"] in (True, False)
    [total] = (each for each in members["items"] if not each["label"].startswith("__"))
    assert (total["label"], total["kind"]) == ("total", 2)
    assert "tax" in json.dumps(asker.relay("completionItem/resolve", total))
    assert asker.at("rename", till, "total", newName="sum") is None

    if till.suffix == ".ts":
        check_quick_fix(asker, till, {key: error[key] for key in ("range", "message")})
    for method in ("textDocument/completion", "textDocument/codeAction"):
        assert all(is_users(each) for each in asker.server.received(method))


def is_users(params):
    """Whether it is the editor's own request for the actions at the cursor."""
    return "range" in params and "only" not in params["context"]


def check_quick_fix(asker, till, error):
    """The checker needs the error's code, which the relay must find again."""
    context = {"diagnostics": [error], "only": ["quickfix"]}
    params = {"textDocument": {"uri": till.as_uri()}, "range": error["range"], "context": context}
    [fix] = (
        each
        for each in asker.relay("textDocument/codeAction", params)
        if "Change spelling" in each["title"]
    )
    edit = asker.relay("codeAction/resolve", fix)["edit"]
    [[change]] = edit.get("changes", {}).values() or [edit["documentChanges"][0]["edits"]]
    assert change == {"range": error["range"], "newText": "total"}
