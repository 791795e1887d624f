"""In a case, « and » are the selection."""

from lsp_llm.edit.actions import actions_by_name, resolve
from lsp_llm.edit.actions.rewriting import APPLY
from lsp_llm.edit.target import Target
from lsp_llm.text.snapshot import Snapshot, Span


def proposal(name, case, answer, instruction="Change it", action="rewrite", diagnostic=None):
    text = case.replace("«", "").replace("»", "")
    span = Span(case.index("«"), case.index("»") - 1)
    facts = ((diagnostic,), (span,), "") if diagnostic else ((), (), instruction)
    chosen = APPLY if action == "apply" else actions_by_name()["fix" if diagnostic else action]
    chosen, target = resolve(chosen, Target(Snapshot(name, text), span, name, *facts))
    return chosen.proposal(target, answer if "```" in answer else f"```\n{answer}\n```")


def outcome(*case, **facts):
    """The objection, or else the file's new text."""
    found = proposal(*case, **facts)
    return found.objection or found.file.result


def changed(case, old, new):
    text = case.replace("«", "").replace("»", "")
    assert old in text
    return text.replace(old, new, 1)
