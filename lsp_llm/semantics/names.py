"""Whether a mention refers to a definition, as far as scopes and imports prove it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple

from lsp_llm.syntax import classes, modules, scopes
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.mentions import Mention, is_shorthand, mention_at, receiver_of

Truth = Literal["yes", "no", "unknown"]

_MOST_BASES = 4


class SourceFile(NamedTuple):
    """A parsed text, and where it lies."""

    code: Code
    path: PurePath


@dataclass(frozen=True)
class Declared:
    """A name at its declaration."""

    file: SourceFile
    offset: int
    name: str
    """What its mentions say. After a rename, that is the old name."""

    @property
    def mention(self) -> Mention:
        return mention_at(self.file.code, self.offset)

    @property
    def owner(self) -> "Declared | None":
        """For a member, its class."""
        code = self.file.code
        at = classes.class_of_member(code, self.offset) if self.mention.kind == "member" else None
        if at is None:
            return None
        name = code.word_at(at)
        declared = scopes.binding(code, at, scopes.declarations(code, name))
        return Declared(self.file, declared[0].offset if declared else at, name)


def refers_to(file: SourceFile, offset: int, targets: Sequence[Declared]) -> Truth:
    """Whether the word at a place means any of the targets, which all have its name."""
    found = {_refers_to(file, offset, target, targets) for target in targets}
    return "yes" if "yes" in found else "unknown" if "unknown" in found else "no"


def _refers_to(file: SourceFile, offset: int, target: Declared, all_: Sequence[Declared]) -> Truth:
    code, mention = file.code, mention_at(file.code, offset)
    if mention.kind in ("text", "keyword") or _is_private(code, offset) != _is_private(
        target.file.code, target.offset
    ):
        return "no"
    if not code.root:
        # Without a grammar there are no scopes, and a bare word in the same file is the best guess.
        is_plain = file.path == target.file.path and mention == ("variable", False)
        return "yes" if is_plain else "unknown"
    if target.mention.kind == "member":
        return _is_member(file, offset, mention, target)
    declared = scopes.declaration_at(target.file.code, target.offset)
    is_local = declared is not None and declared.scope is not None
    if mention.kind != "variable":
        return "no" if is_local else _is_qualified(file, offset, target)
    own = (each for each in all_ if each.file.code is code)
    known = [scopes.declaration_at(code, each.offset) for each in own]
    bound = scopes.binding(
        code, offset, list({*filter(None, known), *scopes.declarations(code, target.name)})
    )
    if origin := modules.origin_at(code, offset):  # Also the `a` of `import a as b`.
        is_own = file.path == target.file.path and declared in bound
        return "yes" if is_own else "no" if is_local else _is_imported(file, origin, target)
    if file.path == target.file.path:
        if code is not target.file.code:  # Another part of a file that is read in parts.
            return "no" if bound or is_local else "yes"
        return "yes" if declared in bound or (not bound and not declared) else "no"
    if is_local:
        return "no"
    if bound and (origin := modules.origin_at(code, bound[0].offset)):
        return _is_imported(file, origin, target) if origin.name == target.name else "no"
    if modules.share_names(code.language, file.path, target.file.path):
        is_prototype = code.language.family == "c" and not scopes.function_at(code, offset)
        is_c_global = code.language.family == "c" and bound and not bound[0].scope
        has_own = bound and not (is_c_global and _are_prototypes(code, bound))
        return "no" if has_own and not (is_prototype and is_c_global) else "yes"
    return "no" if bound else "unknown"


def _are_prototypes(code: Code, bound: list[scopes.Declaration]) -> bool:
    return not any(scopes.function_at(code, each.offset) for each in bound)


def _is_private(code: Code, offset: int) -> bool:
    return code.language.family == "js" and "#" in code.text[max(offset - 1, 0) : offset + 1]


def _is_imported(file: SourceFile, origin: modules.Origin, target: Declared) -> Truth:
    """Another module may pass the name on, so a different one proves nothing."""
    is_it = modules.is_module_of(file.code.language, origin.module, file.path, target.file.path)
    return "yes" if is_it and origin.name == target.name else "unknown"


def _is_qualified(file: SourceFile, offset: int, target: Declared) -> Truth:
    """As in `shapes.area`, where `shapes` is the target's module."""
    code, node = file.code, file.code.node_at(offset)
    if not (node and (receiver := receiver_of(node))):
        return "no"
    qualifier, language = code.text_of(receiver), code.language
    first = code.word_at(receiver.start_byte)
    bound = scopes.binding(code, receiver.start_byte, scopes.declarations(code, first))
    origin = modules.origin_at(code, bound[0].offset) if bound else modules.go_package(code, first)
    if bound and not origin:
        return "no"
    module = qualifier
    if origin:
        module = modules.submodule(language, origin) + qualifier.removeprefix(first)
    elif language.name != "rust":
        return "unknown"
    is_it = modules.is_module_of(language, module, file.path, target.file.path)
    return "yes" if is_it else "no" if file.path == target.file.path else "unknown"


def _is_member(file: SourceFile, offset: int, mention: Mention, target: Declared) -> Truth:
    code = file.code
    if mention.kind != "variable" or is_shorthand(code, offset):
        sought_in = classes.class_of_member(code, offset)
    elif scopes.is_visible(code, target.name, offset):
        return "no"
    elif classes.has_bare_members(code) or not scopes.function_at(code, offset):
        sought_in = classes.enclosing_class(code, offset)
    else:
        return "no"
    if sought_in is None or not (owner := target.owner):
        return "unknown"
    if classes.is_member_of_super(code, offset) and _is_a(file, sought_in, owner, 0) == "yes":
        return "no"
    return _is_a(file, sought_in, owner, _MOST_BASES)


def _is_a(file: SourceFile, class_name: int, owner: Declared, depth: int) -> Truth:
    """Whether the class that is named at a place is `owner`, or extends it."""
    code = file.code
    name = code.word_at(class_name)
    if name == owner.name and _refers_to(file, class_name, owner, [owner]) == "yes":
        return "yes"
    bound = scopes.binding(code, class_name, scopes.declarations(code, name))
    is_declared_here = bound and classes.enclosing_class(code, bound[0].offset) == bound[0].offset
    # An interface of Go's or a trait of Rust's is implemented without a word at the type.
    if not is_declared_here or not depth or code.language.open_types:
        return "unknown"
    found = {_is_a(file, at, owner, depth - 1) for at in classes.bases_of(code, bound[0].offset)}
    return "yes" if "yes" in found else "unknown" if "unknown" in found else "no"
