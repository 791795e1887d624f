"""The code actions. Each says where it is offered, what it works on, and where its answer goes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsp_llm.config.chat import Action
from lsp_llm.context.files import Files
from lsp_llm.edit import blocks, checks, comments, new_tests, placement
from lsp_llm.edit.code import code_so_far, elides, extract_code, indent_like, margin
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.proposal import Proposal, hull
from lsp_llm.edit.revision import revised
from lsp_llm.edit.target import Target
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.text.diff import differences, edits_between
from lsp_llm.text.lines import indentation, split_lines, whole_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

_CODE = "{fence}{language}\n{selection}\n{fence}"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_MOST_QUOTED_LINES = 3
_TOKENS_TO_SPARE = 128


@dataclass(frozen=True)
class CodeAction:
    """An entry in the editor's menu, and the question that it puts to the model."""

    title: str
    prompt: str
    kind: str | None = None

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        """Editors ask wherever the cursor rests, and show a light bulb if anything is offered."""
        if target.is_selection:
            return True
        return not unasked and bool(_at_its_code(target).code.strip())

    def resolve(self, target: Target) -> tuple["CodeAction", Target]:
        """What to run, and on which code. Fails if there is nothing to run it on."""
        return self, _with_code(_at_its_code(target))

    @property
    def quotes_file(self) -> bool:
        return "{file}" in self.prompt

    def question(self, target: Target, file_characters: int) -> str:
        """Placeholders are filled in one pass, so that one inside the user's code stays text."""
        values, prompt = self._values(target, file_characters), self.prompt
        if target.instruction and "{instruction}" not in prompt:
            prompt = prompt.rstrip() + "\n\n{instruction}"
        return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), prompt)

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        shared = margin(target.code)
        lines = split_lines(unix_lines(target.code))
        around = max(target.span.start - file_characters // 2, 0)
        return {
            "selection": "".join(line.removeprefix(shared) for line in lines),
            "file": unix_lines(target.snapshot.text[around : around + file_characters]),
            "path": target.path,
            "language": target.language,
            "diagnostics": "\n".join(target.diagnostics) or "(no diagnostics)",
            "instruction": target.instruction,
            "fence": fence_for(target.code),
        }


@dataclass(frozen=True)
class Discuss(CodeAction):
    """Starts a chat about the code."""

    sends: bool = True
    """Whether the question is whole, or the user is to finish it."""

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        values = super()._values(target, file_characters)
        # In a chat document, bare code could pass for a heading or an @path.
        if "```" not in self.prompt and "{fence}" not in self.prompt:
            for name in ("selection", "file"):
                values[name] = f"\n{fenced(values[name], target.language)}\n"
        return values


class EditAction(CodeAction):
    """An action whose answer becomes a change."""

    answers_in_code = True

    def prepare(self, target: Target, files: Files) -> "EditAction":
        """The slow work before the model is asked. Fails if asking would be in vain."""
        return self

    def proposal(self, target: Target, answer: str) -> Proposal:
        """The change that a whole answer stands for, with the first objection to it."""
        raise NotImplementedError

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        """For the start of an answer: the change so far, and the new text so far."""
        return None

    def most_tokens(self, target: Target, usual: int) -> int:
        return max(usual, len(target.code))

    def as_answer(self, target: Target, text: str) -> str:
        """What the model would have said to make a proposal with this text."""
        return fenced(text, target.language)

    def shorter(self) -> "EditAction | None":
        """The same with a shorter prompt, if it has something to leave out."""
        return None


class Rewrite(EditAction):
    """Puts a new version of the code in its place."""

    def proposal(self, target: Target, answer: str) -> Proposal:
        return self.proposal_of(target, _usable(revised(target, answer)))

    def proposal_of(self, target: Target, code: str) -> Proposal:
        proposal = Proposal.replacing(target.snapshot, target.span, code, target.span)
        if proposal.change.is_empty:
            return proposal
        return replace(proposal, objection=next(self._objections(target, code), ""))

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        if not (code := code_so_far(answer)):
            return None
        lines = whole_lines(target.snapshot.text, target.span)
        code = indent_like(code, target.code, margin(lines.of(target.snapshot.text)))
        code = code.lstrip() if target.span.start > lines.start else code
        old = unix_lines(target.code).split("\n")
        changed = differences([*old, "\n"], [*code.split("\n"), "\r"])
        unreached = old[list(changed)[-1][0].start :] if target.span == lines else []
        text = "\n".join([code, *unreached])
        return Proposal.replacing(target.snapshot, target.span, text, target.span), code

    def _objections(self, target: Target, code: str) -> Iterator[str]:
        return checks.objections_to_revision(target, code, is_fix=False)


class Instruct(Rewrite):
    """Rewrites as an instruction or a comment says. Where there is no code, it writes some."""

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        if not super().is_offered(target, unasked=unasked):
            return False
        return bool(comments.instruction(target.snapshot, _at_its_code(target).span))

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        target = _at_its_code(target)
        if target.instruction:
            return replace(self, title="Edit") if target.code.strip() else _WRITE, target
        if not (said := comments.instruction(target.snapshot, _with_code(target).span)):
            raise RequestError(
                "Say what to change in a comment, in or just above the code, "
                "or give an instruction."
            )
        return self, replace(target, instruction=said)


class Fix(Rewrite):
    """Rewrites the code that has diagnostics, and no more than was selected."""

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        return bool(target.diagnostics) and not target.snapshot.text.isspace()

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        snapshot, text = target.snapshot, target.snapshot.text
        lines = whole_lines(text, target.span)
        # Editors also send the diagnostics of the rest of the line, or of the whole screen.
        faults = [f for f in target.faults if f.start <= lines.end and lines.start <= f.end]
        span = hull(*(blocks.block_to_fix(snapshot, each) for each in faults or [target.span]))
        if not target.is_selection or target.code.strip() != lines.of(text).strip():
            return self, _with_code(
                replace(target, span=span, faults=tuple(faults or [target.span]))
            )
        span = Span(max(span.start, lines.start), min(span.end, lines.end))
        span = span if faults and span.of(text).strip() else lines
        return self, replace(target, span=span, faults=())

    def most_tokens(self, target: Target, usual: int) -> int:
        """It is about as long as its code, and the user waits for more."""
        size = len(target.code.encode(errors="replace"))
        return min(super().most_tokens(target, usual), size // 2 + _TOKENS_TO_SPARE)

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        """Shows where the problem is, since a diagnostic's message seldom says."""
        values = super()._values(target, file_characters)
        lines = unix_lines(target.code).split("\n")
        if len(lines) > 1 and len(target.faulty_lines) <= _MOST_QUOTED_LINES:
            for number in sorted(target.faulty_lines):
                values["diagnostics"] += f"\nIn the line: {lines[number].strip()}"
        return values

    def _objections(self, target: Target, code: str) -> Iterator[str]:
        return checks.objections_to_revision(target, code, is_fix=True)


class Apply(Rewrite):
    """Places an answer that exists already: within the selection, or else where it belongs."""

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        cursor = Span(target.span.start, target.span.start)
        return self, _at_its_code(target) if target.is_selection else replace(target, span=cursor)

    def proposal(self, target: Target, answer: str) -> Proposal:
        return placement.applied(target, answer, super().proposal, _WRITE.proposal)


class Insert(EditAction):
    """Adds its answer, and changes nothing that is there."""

    def proposal(self, target: Target, answer: str) -> Proposal:
        code = _usable(extract_code(answer))
        return _with_objection(self._insertion(target, code), target, code)

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        if not (code := code_so_far(answer)):
            return None
        return (proposal := self._insertion(target, code)), proposal.text

    def _insertion(self, target: Target, code: str) -> Proposal:
        lines = whole_lines(target.snapshot.text, target.span)
        span, text = self._place(target, lines, code)
        return Proposal.replacing(target.snapshot, span, text, hull(target.span, span))

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        """What to replace, and with what. `lines` are the target's."""
        raise NotImplementedError


class InsertBefore(Insert):
    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        block = lines.of(target.snapshot.text)
        return Span(lines.start, lines.start), indent_like(code, block, margin(block)) + "\n"


class InsertAfter(Insert):
    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        block = lines.of(target.snapshot.text)
        return Span(lines.end, lines.end), "\n" + indent_like(code, block, margin(block))


class Write(Insert):
    """On a blank line, writes in its place. Otherwise below, and apart from a whole block."""

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, target

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        text = target.snapshot.text
        block = lines.of(text)
        below = next(filter(str.strip, split_lines(text[lines.end :])), "")
        prefix = max(margin(block) if block.strip() else block, indentation(below), key=len)
        code = indent_like(code, text, prefix)
        if not block.strip():
            return lines, code
        # With the lines above, so that the edit's range can be selected to refine it.
        return lines, unix_lines(block) + ("\n\n" if target.code.strip() else "\n") + code


class AddDocumentation(Insert):
    """Asks what the code does, and writes that as a docstring or a comment."""

    answers_in_code = False

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, _with_code(_at_its_code(target, whole=True))

    def prepare(self, target: Target, files: Files) -> EditAction:
        lines = whole_lines(target.snapshot.text, target.span)
        comments.require_undocumented(target.snapshot, lines)
        return self

    def proposal(self, target: Target, answer: str) -> Proposal:
        prose = _usable(comments.description(answer))
        return _with_objection(self._insertion(target, prose), target, prose, is_code=False)

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        if not (prose := comments.description(answer)):
            return None
        return (proposal := self._insertion(target, prose)), proposal.text

    def as_answer(self, target: Target, text: str) -> str:
        return comments.description(text)

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        offset, text = comments.documented(target.snapshot, lines, code)
        return Span(offset, offset), text


@dataclass(frozen=True)
class WriteTests(EditAction):
    """Adds tests to the file in which the project would keep them."""

    destination: Destination | None = None

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, _with_code(_at_its_code(target, whole=True))

    def prepare(self, target: Target, files: Files) -> EditAction:
        return replace(self, destination=new_tests.destination_for(target, files))

    def proposal(self, target: Target, answer: str) -> Proposal:
        home = self._home(target)
        code = _usable(new_tests.without_code_under_test(extract_code(answer), target))
        style = home.example if re.search(r"\n[ \t]", home.example) else target.code
        text = new_tests.with_tests(home, target, indent_like(code, style, ""))
        proposal = Proposal.replacing(home.snapshot, Span(0, len(home.snapshot.text)), text, None)
        proposal = proposal.with_file(replace(proposal.file, creates=not home.exists))
        return _with_objection(proposal, target, code)

    def as_answer(self, target: Target, text: str) -> str:
        """The proposal's text is the whole test file."""
        added = edits_between(unix_lines(self._home(target).snapshot.text), text)
        return super().as_answer(target, max((edit.new for edit in added), key=len, default=""))

    def shorter(self) -> EditAction | None:
        home = self.destination
        return (
            replace(self, destination=replace(home, example="")) if home and home.example else None
        )

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        guidance = self._home(target).guidance(target)
        return super()._values(target, file_characters) | {"guidance": guidance}

    def _home(self, target: Target) -> Destination:
        return self.destination or Destination(target.snapshot, target.path)


REWRITE = Instruct(
    "Rewrite as the comment says",
    f"{_CODE}\n\nRewrite this code as follows: {{instruction}}\n\nReply with all of the new code.",
    "refactor.rewrite",
)
APPLY = Apply("Apply", REWRITE.prompt)
_WRITE = Write(
    "Write",
    "Write {language} code for `{path}`: {instruction}\n\n"
    "Reply with only that code, and no example of its use.",
)
_BUILT_IN: dict[str, CodeAction] = {
    "explain": Discuss("Explain", f"Explain this code from `{{path}}`.\n\n{_CODE}"),
    "ask": Discuss(
        "Ask about this", f"About this code from `{{path}}`:\n\n{_CODE}\n\n", sends=False
    ),
    "fix": Fix(
        "Fix",
        f"{_CODE}\n\nThis code has a problem:\n{{diagnostics}}\n\n"
        "Fix it. Reply with all of the corrected code.",
        "quickfix",
    ),
    "document": AddDocumentation(
        "Document",
        f"{_CODE}\n\nIn one or two sentences, say what this code does. Reply with no code.",
        "refactor",
    ),
    "tests": WriteTests(
        "Write tests",
        f"{_CODE}\n\n{{guidance}}\n\n"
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
        prompt = each.prompt if shows_code else f"{_CODE}\n\n{each.prompt}"
        found[each.title] = make(each.title, prompt, kind)
    return found


def offered(own: tuple[Action, ...], target: Target, unasked: bool) -> dict[str, CodeAction]:
    """The menu for a selection. `unasked`: the editor wants it, and not the user."""
    actions = actions_by_name(own).items()
    return {name: each for name, each in actions if each.is_offered(target, unasked=unasked)}


def _at_its_code(target: Target, *, whole: bool = False) -> Target:
    return replace(target, span=blocks.code_at(target.snapshot, target.span, whole=whole))


def _with_code(target: Target) -> Target:
    if not target.code.strip():
        raise RequestError("There is no code here. Select some.")
    return target


def _usable(code: str) -> str:
    if not code.strip():
        raise ModelError("The model wrote nothing usable. Try again, or use a larger chat model.")
    return code


def _with_objection(
    proposal: Proposal, target: Target, code: str, *, is_code: bool = True
) -> Proposal:
    if is_code and elides(code, target.code):
        return replace(proposal, objection="the answer leaves code out")
    found = checks.objections_to_addition(proposal.file.base, proposal.file.result, code)
    return replace(proposal, objection=next(found, ""))
