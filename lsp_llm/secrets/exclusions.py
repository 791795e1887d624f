"""Which files no model may read. That follows from where a file lies, whoever opened it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath, PurePosixPath

from lsp_llm.files.paths import below, names_of, on_this_disk, real_path
from lsp_llm.files.repositories import is_git_folder, work_tree_of
from lsp_llm.files.roots import Roots
from lsp_llm.secrets.credentials import is_source
from lsp_llm.secrets.folder_rules import FolderRules, Patterns, RuleReader

_SECRET_PATH = re.compile(
    r"(?:^|/)(?:\.(?:ssh|gnupg|aws|azure|kube|password-store)/|\.docker/config\.json$"
    r"|(?:\.env[^/]*|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|wp-config\.php"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|s3cfg|my\.cnf|vault-token|authinfo))$)"
    r"|\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate)"
    r"(?:\.(?:json|bak|backup|old|orig|local))?~?$"
)
_SUSPECT_PATH = re.compile(
    r"(?<![a-z])(?:secrets?|credentials?|creds|passwords?|passwd|(?:api|private|access)[ _-]?keys?"
    r"|service[ _-]?account)(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_DOCUMENTATION = (".md", ".rst")
# What editors, Git and people add to the name of a file when they copy it.
_COPY_MARKS = re.compile(
    r"^#(.*)#$|^\.#(.*)|^\.(.*)\.(?:sw[a-p]|un~|kate-swp)$"
    r"|(.*?)(?:\.~\d+~|~[\w.-]*|\.(?:bak|backup|old|orig|rej|save|tmp|copy|base|local|remote)(?:\.?\d+)?)$"
    r"|(.*?)(?:[._](?:backup|base|local|remote)[._]\d+|[ _-]+copy(?: \d+)?| \((?:\d+|copy)\))"
    r"(\.[^.]*)?$",
    re.IGNORECASE,
)
_DRIVE_IN_NAME = re.compile(r"^(?:!drive_)?(?P<drive>[A-Za-z])%?(?P<mark>[!%])")
_MOST_MARKS = 4
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[\w+/]{20}|[\w-]+: )")
_SECRET_LITERAL = re.compile(
    r"""(?:key|token|secret|pass(?:word|wd)?)["']?(?:: *\w+)? *[:=]+ *["'`][^"'`\s]{4}""",
    re.IGNORECASE,
)
_HEAD = 16_384
_OPENED_BY_GIT = ("MSG", "_EDIT.patch")
_HUNK_TO_STAGE = "addp-hunk-edit.diff"


class Exclusions:
    """Decides which files no model may read, and says why. Any thread may ask."""

    def __init__(self, roots: Sequence[Path], exclude: Sequence[str]) -> None:
        """The user's own patterns apply from each root, and from the top of each repository."""
        self.roots = Roots(roots)
        self._own = Patterns(tuple(exclude))
        self._reader = RuleReader()
        self._linked_secrets: set[PurePath] = set()

    def note_link(self, link: Path) -> Path | None:
        """What `.env` links to is secret under its own name too. Returns such a file."""
        if not self._objection_to_name(link, self._rules_above(link), ""):
            return None
        self._linked_secrets.add(target := real_path(link))
        return target

    def excludes(self, path: PurePath, text: str = "") -> bool:
        return self.objection(path, text) is not None

    def objection(self, path: PurePath, text: str = "") -> str | None:
        """Why a file is excluded: by its name, a link's target, its original or how it starts."""
        if _PRIVATE_KEY.search(text, 0, _HEAD):
            return "it holds a private key"
        if path.name == _HUNK_TO_STAGE:
            return "it is a hunk that does not name its file"
        for name, rules in self._names_of(path):
            if reason := self._objection_to_name(name, rules, text):
                is_link = name.name != path.name
                return f"it is a link to {name.name}, and {reason}" if is_link else reason
            for original in _originals(name):
                if reason := self._objection_to_name(original, self._rules_above(original), text):
                    return f"it is a copy of {original.name}, and {reason}"
        return None

    def excludes_folder(self, folder: Path) -> bool:
        return bool(
            _SECRET_PATH.search(f"{folder.name.lower()}/")
            or self._objection_of_settings(folder, self._rules_above(folder), "/")
        )

    def doubt(self, path: PurePath) -> str | None:
        """Why it is not known whether a file is excluded, with the remedy, if it is not."""
        if _is_opened_by_git(path) and not self._work_tree_of(path):
            return (
                f"the work tree of {path} is not known. Open it as a folder, or set core.worktree"
            )
        files = filter(None, map(on_this_disk, self._places_of(path)))
        return next(filter(None, (self.doubt_in(file.parent) for file in files)), None)

    def doubt_in(self, folder: Path) -> str | None:
        unread = next((each for each in self.rules_in(folder) if each.problem), None)
        return f"{unread_exclusions(unread.file)} ({unread.problem})" if unread else None

    def rules_in(self, folder: Path) -> tuple[FolderRules, ...]:
        """All that apply to a folder's files, the nearest first. It differs once they do."""
        rules = self._reader.above(folder)
        twin = _in_main_work_tree(folder, rules)
        return (*rules, *(self._reader.above(twin) if twin else ()))

    def rules_for(self, path: PurePath) -> tuple[FolderRules, ...]:
        folder = self.folder_of(path)
        return self.rules_in(folder) if folder else ()

    def folder_of(self, path: PurePath) -> Path | None:
        """The folder that a file lies in. For a commit's message, that is its work tree."""
        file = on_this_disk(path)
        return self._work_tree_of(path) or (real_path(file).parent if file else None)

    def _work_tree_of(self, path: PurePath) -> Path | None:
        if not _is_opened_by_git(path):
            return None
        started_in = Path(os.environ.get("PWD", ""))
        candidates = (*self.roots.real, *([started_in] if started_in.is_absolute() else ()))
        return work_tree_of(Path(path.parent), candidates)

    def _places_of(self, path: PurePath) -> list[PurePath]:
        work_tree = self._work_tree_of(path)
        return [work_tree / ".git" / path.name] if work_tree else names_of(path)

    def _names_of(self, path: PurePath) -> Iterator[tuple[PurePath, Sequence[FolderRules]]]:
        """A linked work tree lacks an uncommitted settings file, so the first one's count too."""
        for place in self._places_of(path):
            yield place, (rules := self._rules_above(place))
            if twin := _in_main_work_tree(place, rules):
                yield twin, self._rules_above(twin)

    def _rules_above(self, path: PurePath) -> tuple[FolderRules, ...]:
        file = on_this_disk(path)
        return self._reader.above(file.parent) if file and file.is_absolute() else ()

    def _objection_to_name(
        self, path: PurePath, rules: Sequence[FolderRules], text: str
    ) -> str | None:
        whole = path.as_posix().lower()
        if _SECRET_PATH.search(whole):
            return "its name is on the built-in list of secret files"
        if path in self._linked_secrets:
            return "a link with a secret name points to it"
        if reason := self._objection_of_settings(path, rules):
            return reason
        name = max(self._paths_in_projects(path, rules), key=len, default=path.name)
        word = _SUSPECT_PATH.search(f"{name} {_WORD_START.sub(' ', name)}".lower())
        # `credentials.py` is mostly code that handles secrets, and only sometimes holds one.
        handles_secrets = is_source(whole) or whole.endswith(_DOCUMENTATION)
        if not word or (handles_secrets and not _SECRET_LITERAL.search(text, 0, _HEAD)):
            return None
        return f'its path has the word "{word[0]}"'

    def _objection_of_settings(
        self, path: PurePath, rules: Sequence[FolderRules], ending: str = ""
    ) -> str | None:
        whole = path.as_posix() + ending
        relatives = [(below(each.folder, path) or path.name) + ending for each in rules]
        for each, relative in zip(rules, relatives, strict=True):
            if pattern := each.patterns.match(whole, [relative]):
                return f"it matches {pattern} in context.exclude of {each.file}"
        relatives += (each + ending for each in self.roots.relatives(path))
        pattern = self._own.match(whole, relatives or [whole.lstrip("/")])
        return pattern and f"it matches {pattern} in context.exclude"

    def _paths_in_projects(self, path: PurePath, rules: Sequence[FolderRules]) -> Iterator[str]:
        """From the roots, and from the file's own repository or else its nearest settings file."""
        yield from self.roots.relatives(path)
        nearest = next((each for each in rules if each.is_top), next(iter(rules), None))
        if nearest and nearest.is_project:
            yield below(nearest.folder, path) or path.name


def unread_exclusions(origin: Path | str) -> str:
    return f"the exclusions in {origin} cannot be read. Correct them"


def _is_opened_by_git(path: PurePath) -> bool:
    return (
        path.name.endswith(_OPENED_BY_GIT) and isinstance(path, Path) and is_git_folder(path.parent)
    )


def _in_main_work_tree(path: PurePath, rules: Sequence[FolderRules]) -> Path | None:
    """The same place in the repository's first work tree, if `path` is in a linked one."""
    top = next((each for each in rules if each.is_top), None)
    return top.main / (below(top.folder, path) or "") if top and top.main else None


def _originals(path: PurePath) -> Iterator[PurePath]:
    """The files that this one may be a copy of, such as `.env` for `#.env#`."""
    name = path.name
    for _ in range(_MOST_MARKS):
        found = _COPY_MARKS.match(name)
        if not found or (name := "".join(filter(None, found.groups()))) in ("", "."):
            break
        yield path.with_name(name)
    # Emacs and Vim keep copies in one folder, with the whole path spelled out in the name.
    name = _DRIVE_IN_NAME.sub(r"\g<mark>\g<drive>:\g<mark>", name)
    if name.startswith(("!", "%")):
        yield PurePosixPath(name.replace(name[0], "/"))
