"""The code actions. Each says where it is offered, what it works on, and where its answer goes."""

from dataclasses import replace

from lsp_llm.config.chat import Action
from lsp_llm.edit.actions.adding import AddDocumentation, InsertAfter, InsertBefore, WriteTests
from lsp_llm.edit.actions.base import CODE, CodeAction, Discuss
from lsp_llm.edit.actions.rewriting import REWRITE, Fix, Rewrite
from lsp_llm.edit.blocks import surroundings
from lsp_llm.edit.target import Target
from lsp_llm.text.snapshot import Span

_REACH_OF_THE_MENU = 16_000
"""Editors ask for it at each move of the cursor."""
_BUILT_IN: dict[str, CodeAction] = {
    "explain": Discuss("Explain", f"Explain this code from `{{path}}`.\n\n{CODE}"),
    "ask": Discuss(
        "Ask about this", f"About this code from `{{path}}`:\n\n{CODE}\n\n", sends=False
    ),
    "fix": Fix(
        "Fix",
        f"{CODE}\n\nThis code has a problem:\n{{diagnostics}}\n\n"
        "Fix it. Reply with all of the corrected code.",
        "quickfix",
    ),
    "document": AddDocumentation(
        "Document",
        f"{CODE}\n\nIn one or two sentences, say what this code does. Reply with no code.",
        "refactor",
    ),
    "tests": WriteTests(
        "Write tests",
        f"{CODE}\n\n{{guidance}}\n\n"
        "Write a few short unit tests for this code. Reply with only the tests.",
        "refactor",
    ),
    "rewrite": REWRITE,
}
_OUTPUTS: dict[str, tuple[type[CodeAction], str | None]] = {
    "replace": (Rewrite, "refactor.rewrite"),
    "before": (InsertBefore, "refactor"),
    "after": (InsertAfter, "refactor"),
    "chat": (Discuss, None),
}


def actions_by_name(own: tuple[Action, ...] = ()) -> dict[str, CodeAction]:
    """Ours and the user's. The name of a user's action is its title."""
    found = dict(_BUILT_IN)
    for each in own:
        make, kind = _OUTPUTS[each.output]
        shows_code = "{selection}" in each.prompt or "{file}" in each.prompt
        prompt = each.prompt if shows_code else f"{CODE}\n\n{each.prompt}"
        found[each.title] = make(each.title, prompt, kind)
    return found


def offered(own: tuple[Action, ...], target: Target, unasked: bool) -> dict[str, CodeAction]:
    """The menu for a selection. `unasked`: the editor wants it, and not the user."""
    start = Span(target.span.start, target.span.start)
    target = target.within(surroundings(target.snapshot.text, start, _REACH_OF_THE_MENU))
    actions = actions_by_name(own).items()
    return {name: each for name, each in actions if each.is_offered(target, unasked=unasked)}


def resolve(action: CodeAction, target: Target) -> tuple[CodeAction, Target]:
    """See `CodeAction.resolve`. Of a large document, it reads only the selection's surroundings."""
    window = surroundings(target.snapshot.text, target.span)
    action, near = action.resolve(target.within(window))
    span, *faults = (Span(a + window.start, z + window.start) for a, z in (near.span, *near.faults))
    return action, replace(near, snapshot=target.snapshot, span=span, faults=tuple(faults))
