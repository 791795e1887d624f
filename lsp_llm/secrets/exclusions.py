"""Where a file lies in the workspace, and whether it is secret."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath, PurePosixPath

from lsp_llm.config.exclusions import ABSOLUTE, plain_pattern
from lsp_llm.files.paths import below, real_path
from lsp_llm.secrets.credentials import is_source
from lsp_llm.secrets.gitignore import compile_patterns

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
_REMEMBERED_NAMES = 4096
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[\w+/]{20}|[\w-]+: )")
_SECRET_LITERAL = re.compile(
    r"""(?:key|token|secret|pass(?:word|wd)?)["']?(?:: *\w+)? *[:=]+ *["'`][^"'`\s]{4}""",
    re.IGNORECASE,
)
_HEAD = 16_384


class Scope:
    """Decides which files no model may read, and says why."""

    def __init__(self, roots: Sequence[Path], exclude: Sequence[str]) -> None:
        given = [root.expanduser().absolute() for root in roots]
        self._real_roots = list(dict.fromkeys(map(real_path, given)))
        # Innermost first, and under both names where a root is reached through a link.
        self._roots = sorted({*given, *self._real_roots}, key=lambda root: (-len(root.parts), root))
        patterns = [plain_pattern(each).lower() for each in exclude if not each.startswith("!")]
        self._exclude = compile_patterns(each for each in patterns if not each.startswith(ABSOLUTE))
        self._absolute = compile_patterns(p[1:] for p in patterns if p.startswith(ABSOLUTE))
        self._linked_secrets: set[PurePath] = set()
        self._named = lru_cache(_REMEMBERED_NAMES)(self._excludes_named)

    def note_link(self, link: Path) -> Path | None:
        """What `.env` links to is secret under its own name too. Returns such a file."""
        if not self._objection_to_name(link, ""):
            return None
        self._linked_secrets.add(target := real_path(link))
        self._named.cache_clear()
        return target

    def indexable_roots(self) -> list[Path]:
        """The home folder, and whatever holds it, is nobody's project."""
        home = real_path(Path("~").expanduser())
        roots = (root for root in self._real_roots if root.parent != root)
        return [root for root in roots if below(root, home) is None]

    def locate(self, path: PurePath) -> tuple[str, str]:
        for name in _names_of(path):
            for root in self._roots:
                if (relative := below(root, name)) is not None:
                    return root.name, relative
        return "", path.name

    def excludes(self, path: PurePath, text: str = "") -> bool:
        return self.objection(path, text) is not None

    def objection(self, path: PurePath, text: str = "") -> str | None:
        """Why a file is excluded: by its name, a link's target, its original or how it starts."""
        if _PRIVATE_KEY.search(text, 0, _HEAD):
            return "it holds a private key"
        for name in _names_of(path):
            if reason := self._objection_to_name(name, text):
                return reason if name == path else f"it is a link to {name.name}, and {reason}"
            for original in _originals(name):
                if reason := self._objection_to_name(original, text):
                    return f"it is a copy of {original.name}, and {reason}"
        return None

    def excludes_named(self, name: str) -> bool:
        """For a path as a patch gives it: from a workspace folder, or from any folder above."""
        return self._named(name)

    def _excludes_named(self, name: str) -> bool:
        bases = {base for root in self._real_roots for base in (root, *root.parents)}
        paths = [PurePosixPath(name), *(PurePath(base, name) for base in bases)]
        return any(map(self.excludes, paths))

    def excludes_folder(self, folder: Path) -> bool:
        return bool(
            _SECRET_PATH.search(f"{folder.name.lower()}/")
            or self._absolute.match_file(f"{folder.as_posix().lower().lstrip('/')}/")
            or any(self._exclude.match_file(f"{each.lower()}/") for each in self._relatives(folder))
        )

    def _objection_to_name(self, path: PurePath, text: str) -> str | None:
        whole, relatives = path.as_posix().lower(), self._relatives(path)
        if _SECRET_PATH.search(whole):
            return "its name is on the built-in list of secret files"
        if path in self._linked_secrets:
            return "a link with a secret name points to it"
        matches = [(self._exclude, each.lower()) for each in relatives or [whole.lstrip("/")]]
        for spec, name in (*matches, (self._absolute, whole.lstrip("/"))):
            if (index := spec.check_file(name).index) is not None:
                return (
                    f"it matches {getattr(spec.patterns[index], 'pattern', '')} in context.exclude"
                )
        name = relatives[-1] if relatives else path.name
        word = _SUSPECT_PATH.search(f"{name} {_WORD_START.sub(' ', name)}".lower())
        # `credentials.py` is mostly code that handles secrets, and only sometimes holds one.
        handles_secrets = is_source(whole) or whole.endswith(_DOCUMENTATION)
        if not word or (handles_secrets and not _SECRET_LITERAL.search(text, 0, _HEAD)):
            return None
        return f'its path has the word "{word[0]}"'

    def _relatives(self, path: PurePath) -> list[str]:
        found = (below(root, path, any_case=True) for root in self._roots)
        return [relative for relative in found if relative is not None]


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


def _names_of(path: PurePath) -> list[PurePath]:
    return list(dict.fromkeys([path, real_path(path)])) if isinstance(path, Path) else [path]
