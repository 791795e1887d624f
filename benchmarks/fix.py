"""How often Fix repairs a bug planted in real code: `python -m benchmarks.fix --model M`.

An edit that is applied and does not restore the original tokens counts as worsened, even if it
would be another way to repair the code. A run resumes from its results file.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from benchmarks import product, projects
from benchmarks.client import INVOKED, Client
from harness import CACHE
from lsp_llm.errors import UserError
from lsp_llm.syntax.outline import adds_errors, outline
from lsp_llm.text.diff import edits_between
from lsp_llm.text.snapshot import Snapshot, Span

OUTCOMES = ("repaired", "refused", "unchanged", "worsened")
PATIENCE = 600
ENDS = ("start", "end")
# In the words of Pyright, tsc, gopls and rustc.
MESSAGES = {
    "name": {
        "python": '"{}" is not defined',
        "typescript": "Cannot find name '{}'.",
        "go": "undefined: {}",
        "rust": "cannot find value `{}` in this scope",
    },
    "bracket": {
        "python": '"(" was not closed',
        "typescript": "')' expected.",
        "go": "missing ',' before newline in argument list",
        "rust": "mismatched closing delimiter: `}}`",
    },
    "comma": {
        "python": "invalid syntax. Perhaps you forgot a comma?",
        "typescript": "',' expected.",
        "go": "missing ',' in argument list",
        "rust": "expected one of `)`, `,`, `.`, `?`, or an operator",
    },
}
SITES = {
    "name": re.compile(r"(?<![\w.:])[a-z_]\w{4,}(?=[,).])"),
    "bracket": re.compile(r"\)(?=;?\n)"),
    "comma": re.compile(r"(?<=\w),(?= \w+[,)])"),
}


@dataclass(frozen=True)
class Bug:
    name: str
    language: str
    path: str
    original: str
    text: str
    fault: Span
    message: str


def bugs(set_name: str, count: int, seed: int) -> list[Bug]:
    """Projects take turns, so any leading slice is mixed."""
    turns = zip_longest(*(_bugs_in(each, seed) for each in projects.SETS[set_name]))
    return list(islice(filter(None, chain.from_iterable(turns)), count))


def _bugs_in(project: projects.Project, seed: int) -> Iterator[Bug]:
    """One to a function, with the kinds in turn."""
    functions = [
        (path, snapshot, each.body)
        for path, text in projects.sources(project).items()
        if (snapshot := Snapshot(path, projects.RUST_TESTS.sub("", text))).text
        for each in outline(snapshot).definitions
        if each.kind == "function" and each.body and "\n" in each.body.of(text)
    ]
    chance, planted = random.Random(f"{project.name} {seed}"), len(project.name)
    chance.shuffle(functions)
    for path, snapshot, body in functions:
        kind, text = list(SITES)[planted % len(SITES)], snapshot.text
        prose = outline(snapshot).comments + outline(snapshot).strings
        sites = [
            found
            for found in SITES[kind].finditer(text, body.start, body.end + 1)
            if not any(each.start <= found.start() < each.end for each in prose)
            and (kind != "name" or re.search(rf"\b{found[0]}\b", text[body.start : found.start()]))
        ]
        if not sites:
            continue
        site = chance.choice(sites)
        wrong = site[0][:2] + site[0][3:] if kind == "name" else ""
        broken = text[: site.start()] + wrong + text[site.end() :]
        is_new = not re.search(rf"\b{wrong}\b", text)
        if is_new if wrong else adds_errors(snapshot, broken):
            planted += 1
            fault = Span(site.start() - (not wrong), site.start() + len(wrong))
            name = f"{project.name}:{path}:{site.start()}:{kind}"
            message = MESSAGES[kind][project.language].format(wrong)
            yield Bug(name, project.language, path, text, broken, fault, message)


def attempt(client: Client, root: Path, bug: Bug) -> tuple[str, str]:
    """Chooses Fix as a user would. Gives the outcome, and the reason or the harm done."""
    client.received.clear()
    uri = client.open(root / bug.path, bug.text, bug.language)
    diagnostic = {"range": client.range(uri, *bug.fault), "message": bug.message}
    context = {"diagnostics": [diagnostic], "only": ["quickfix"], "triggerKind": INVOKED}
    where = {"textDocument": {"uri": uri}, "range": diagnostic["range"]}
    [fix] = client.request("textDocument/codeAction", where | {"context": context})
    # A preview passes the same checks, and leaves no edit for the completion model to follow.
    arguments = [each | {"preview": True} for each in fix["command"]["arguments"]]
    reply = client.send("workspace/executeCommand", fix["command"] | {"arguments": arguments})
    try:
        proposal = reply.result(PATIENCE)
    except UserError as error:
        if "nothing usable" not in str(error):
            raise
        return "refused", str(error)
    finally:
        client.close_document(uri)
    if proposal["objection"]:
        return "refused", proposal["objection"]
    result = bug.text
    for edit in reversed(proposal["edits"]):
        start, end = (client.offset(bug.text, edit["range"][each]) for each in ENDS)
        result = result[:start] + edit["newText"] + result[end:]
    if _tokens(result) == _tokens(bug.original):
        return "repaired", ""
    if _tokens(result) == _tokens(bug.text):
        return "unchanged", ""
    return "worsened", repr(edits_between(bug.original, result))


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|\S", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--bugs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=3, help="another one plants other bugs")
    parser.add_argument("--set", choices=projects.SETS, default="report")
    parser.add_argument("--results", type=Path, default=CACHE / "fix.jsonl")
    options = parser.parse_args()
    lines = options.results.read_text("utf-8").splitlines() if options.results.exists() else []
    records = (each for each in map(json.loads, lines) if each["model"] == options.model)
    outcomes = {each["bug"]: each["outcome"] for each in records}
    chosen = bugs(options.set, options.bugs, options.seed)
    model = {"model": str(product.pull(options.model))}
    settings = {"chat": model, "completion": model | {"automatic": False}}
    options.results.parent.mkdir(parents=True, exist_ok=True)
    with product.started() as (client, home):
        (root := home / "project").mkdir()
        client.initialize(root=root, options=settings)
        for number, bug in enumerate(chosen, 1):
            if bug.name in outcomes:
                continue
            began = time.monotonic()
            outcomes[bug.name], said = attempt(client, root, bug)
            record = {"model": options.model, "bug": bug.name, "outcome": outcomes[bug.name]}
            line = json.dumps(record | {"said": said, "seconds": round(time.monotonic() - began)})
            with options.results.open("a", encoding="utf-8") as file:
                print(line, file=file)
            print(f"{number}/{len(chosen)} {line}", flush=True)
    counts = Counter(outcomes[bug.name] for bug in chosen)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))


if __name__ == "__main__":
    main()
