"""Which of the other server's quick fixes, if any, simply repairs an error."""

from dataclasses import replace

from lsp_llm.semantics.checker import Checker, QuickFix
from lsp_llm.semantics.errors import Error
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline_of
from lsp_llm.text.change import Change, FileChange
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import squeezed

_MOST_LINES = 12
_HEAD = 8000


async def repair_for(checker: Checker, error: Error) -> Change | None:
    """One edit in the error's file. Servers also offer to write stubs and to silence the error."""
    fixes = await checker.quick_fixes(*error)
    fixes = [each for each in fixes if _is_here(each, error) and not _only_comments(each)]
    for fix in sorted(fixes, key=lambda each: not each.is_preferred)[:1]:
        file = fix.change.files[0]
        edit = _as_one(file)
        is_in_line = error.line.start <= edit.start and edit.old_end <= error.line.end
        is_a_word = len(fixes) == 1 and "\n" not in edit.old + edit.new
        if edit.old.count("\n") <= _MOST_LINES and (
            fix.is_preferred or is_in_line or is_a_word or _imports(file, edit)
        ):
            return Change((replace(file, edits=(edit,)),))
    return None


def _is_here(fix: QuickFix, error: Error) -> bool:
    return [file.base for file in fix.change.files] == [error.snapshot] and not fix.change.is_empty


def _as_one(file: FileChange) -> Edit:
    span = Span(file.edits[0].start, file.edits[-1].old_end)
    end = span.end + len(file.result) - len(file.base.text)
    return Edit(span.start, span.of(file.base.text), file.result[span.start : end])


def _only_comments(fix: QuickFix) -> bool:
    """As `// @ts-ignore` and `# noqa` are."""
    file = fix.change.files[0]
    marks = tuple(filter(None, (language_of(file.base).comment[:2].strip(), "/*", "#[allow")))
    added = (squeezed(edit.narrowed().new) for edit in file.edits)
    return all(text.startswith(marks) for text in added)


def _imports(file: FileChange, edit: Edit) -> bool:
    imports = outline_of(language_of(file.base), file.result[:_HEAD]).imports
    return any(span.start < edit.new_end and edit.start < span.end for span in imports)
