"""`@path` or `@symbol` in a question brings that file or definition into it."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.context.files import SECONDS_TO_INDEX, Files, Reference
from lsp_llm.errors import RequestError
from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.markdown import scan
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\r\n]+)"|(\S*[^\s.,;:!?)]))')
_SYMBOL = re.compile(r"(?:(?P<file>.+)#)?(?:(?P<owner>\w+)\.)?(?P<name>\w+)")
_MOST_MENTIONS = 32
_MOST_NAMESAKES = 3
_MOST_CANDIDATES = 5


class Mentioned(NamedTuple):
    """What the mentions in one question come to."""

    question: str
    """Without the `@` of what was found, which a model takes for a decorator."""
    passages: list[Reference]
    warnings: list[str]


def mentions(question: str) -> list[str]:
    """What a question mentions outside its code blocks, without the `@`."""
    lines = (line.text for line in scan(question) if not line.in_code)
    found = (quoted or bare for line in lines for quoted, bare in _MENTION.findall(line))
    return list(dict.fromkeys(found))


def spelled(name: str) -> str:
    """The mention of a name, in quotes if it needs them."""
    return f"@{name}" if mentions(f"@{name}") == [name] else f'@"{name}"'


def mentioned(question: str, files: Files, room: int) -> Mentioned:
    """What a question mentions, in at most `room` characters."""
    names = mentions(question)
    wanted: list[tuple[str, Snapshot, Span]] = []
    warnings: list[str] = []
    for name in names[:_MOST_MENTIONS]:
        try:
            for snapshot, span in _resolved(name, files):
                files.require_known_exclusions(snapshot)
                wanted.append((name, snapshot, span))
        except RequestError as reason:
            warnings.append(f"@{name} was left out: {reason}.")
    if names[_MOST_MENTIONS:]:
        warnings.append(f"The mentions after the first {_MOST_MENTIONS} were left out.")
    # The shortest go first, so that the room which they leave is shared by the others.
    passages: dict[tuple[str, Span], Reference] = {}
    for done, (name, snapshot, span) in enumerate(sorted(wanted, key=lambda w: w[2][1] - w[2][0])):
        passage = files.passage(snapshot, span, room // (len(wanted) - done))
        passages[snapshot.uri, span], room = passage, room - len(passage.quoted())
        if passage.text != unix_lines(whole_lines(snapshot.text, span).of(snapshot.text)):
            seen = len(passage.text.splitlines())
            warnings.append(f"@{name} does not fit n_ctx, so the model saw {seen} lines of it.")
    in_order = (passages[snapshot.uri, span] for _, snapshot, span in wanted)
    plain = _without_signs(question, {name for name, _, _ in wanted})
    return Mentioned(plain, list(dict.fromkeys(in_order)), warnings)


def _without_signs(question: str, names: set[str]) -> str:
    def plain(found: re.Match[str]) -> str:
        return f"`{name}`" if (name := found[1] or found[2]) in names else found[0]

    lines = scan(question)
    return "".join(each.text if each.in_code else _MENTION.sub(plain, each.text) for each in lines)


def _resolved(name: str, files: Files) -> list[tuple[Snapshot, Span]]:
    """A path from a root comes first, then the end of a path, and then a definition."""
    name = name.replace(os.sep, "/")
    looks_like_file = "/" in name or "." in name
    if snapshot := _file(name, files, search=looks_like_file):
        return [(snapshot, Span(0, len(snapshot.text)))]
    symbol = _SYMBOL.fullmatch(name)
    found = list(_definitions(symbol, files)) if symbol else []
    if len(found) > _MOST_NAMESAKES and symbol:
        paths = dict.fromkeys(files.workspace.locate(snapshot)[1] for snapshot, _ in found)
        if len(paths) > 1:
            raise _ambiguous([f"{path}#{name}" for path in paths])
    if not found and looks_like_file:  # Otherwise a decorator or a person.
        raise RequestError("the workspace has no such file or definition")
    return found


def _file(name: str, files: Files, *, search: bool) -> Snapshot | None:
    if (snapshot := files.read(name)) or not search:
        return snapshot
    found = {
        root / path: path
        for root in files.roots
        for path in files.workspace.search.files_under(root)
        if f"/{path}".endswith(f"/{name}")
    }
    allowed = [
        path
        for path in found
        if not files.workspace.privacy.is_excluded(Snapshot(path.as_uri(), "", path=path))
    ]
    if len(allowed) > 1:
        raise _ambiguous([str(found[path]) for path in allowed])
    return files.read(str((allowed or list(found))[0])) if found else None


def _definitions(symbol: re.Match[str], files: Files) -> Iterator[tuple[Snapshot, Span]]:
    if symbol["file"]:
        snapshots = [_file(symbol["file"], files, search=True)]
    else:
        files.workspace.wait_until_indexed(SECONDS_TO_INDEX)
        paths = files.workspace.search.files_defining(symbol["name"])
        # A file that Git ignores is meant only if no other one has the name.
        snapshots = list(filter(None, map(files.readable, paths)))
        snapshots = snapshots or list(map(files.read_if_allowed, paths))
    for snapshot in filter(None, snapshots):
        for each in outline(snapshot).definitions:
            if each.name == symbol["name"] and symbol["owner"] in (None, each.owner):
                yield snapshot, each.span


def _ambiguous(candidates: list[str]) -> RequestError:
    named = ", ".join(map(spelled, candidates[:_MOST_CANDIDATES]))
    more = len(candidates) - _MOST_CANDIDATES
    return RequestError(f"it could be {named}" + (f" or {more} more" if more > 0 else ""))
