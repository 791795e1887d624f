"""Where a file lies in the workspace, and whether it is secret."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.patterns import compile_patterns

_SECRET_PATH = re.compile(
    r"(?:^|/)(?:\.(?:ssh|gnupg|aws|azure|kube|password-store)/|\.docker/config\.json$"
    r"|(?:\.env[^/]*|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|wp-config\.php"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|s3cfg|my\.cnf|vault-token|authinfo))$)"
    r"|\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate)"
    r"(?:\.(?:json|bak|backup|old|orig|local))?~?$"
)
_SUSPECT_PATH = re.compile(
    r"(?:^|[/._-])(?:secrets?|credentials?|passwords?|api[_-]?keys?|service[_-]?account)(?![a-z])"
)
_SOURCE_SUFFIX = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|swift|rb|php|c|cc|cpp|h|hpp|cs|lua|exs?|dart"
    r"|vue|svelte|html|css|md|rst)$"
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[\w+/]{20}|[\w-]+: )")
_SECRET_LITERAL = re.compile(
    r"""(?:key|token|secret|pass(?:word|wd)?)["']?(?:: *\w+)? *[:=]+ *["'`][^"'`\s]{4}""",
    re.IGNORECASE,
)
_HEAD = 16_384


class Scope:
    def __init__(self, roots: Sequence[Path], exclude: Sequence[str]) -> None:
        given = [root.expanduser().absolute() for root in roots]
        self._real_roots = list(dict.fromkeys(map(real_path, given)))
        # Innermost first, and under both names where a root is reached through a link.
        self._roots = sorted({*given, *self._real_roots}, key=lambda root: (-len(root.parts), root))
        self._exclude = compile_patterns(p.lower() for p in exclude if not p.startswith("!"))
        self._linked_secrets: set[PurePath] = set()

    def note_link(self, link: Path) -> Path | None:
        """What `.env` links to is secret under its own name too. Returns such a file."""
        if not self._excludes_name(link, ""):
            return None
        self._linked_secrets.add(target := real_path(link))
        return target

    def indexable_roots(self) -> list[Path]:
        """The home folder, and whatever holds it, is nobody's project."""
        home = real_path(Path("~").expanduser())
        return [root for root in self._real_roots if root.parent != root and not _holds(root, home)]

    def locate(self, path: PurePath) -> tuple[str, str]:
        for name in _names_of(path):
            for root in self._roots:
                if _holds(root, name):
                    return root.name, _below(root, name)
        return "", path.name

    def excludes(self, path: PurePath, text: str = "") -> bool:
        """Goes by the file's name, by the name that a link leads to, and by how `text` starts."""
        if _PRIVATE_KEY.search(text, 0, _HEAD):
            return True
        return any(self._excludes_name(name, text) for name in _names_of(path))

    def excludes_folder(self, folder: Path) -> bool:
        return bool(_SECRET_PATH.search(f"{folder.name.lower()}/")) or any(
            self._exclude.match_file(f"{relative}/") for relative in self._relatives(folder)
        )

    def _excludes_name(self, path: PurePath, text: str) -> bool:
        whole, relatives = path.as_posix().lower(), self._relatives(path)
        if _SECRET_PATH.search(whole) or path in self._linked_secrets:
            return True
        if any(map(self._exclude.match_file, relatives or [whole.lstrip("/")])):
            return True
        if not _SUSPECT_PATH.search(relatives[-1] if relatives else path.name.lower()):
            return False
        # `credentials.py` is mostly code that handles secrets, and only sometimes holds one.
        return not _SOURCE_SUFFIX.search(whole) or bool(_SECRET_LITERAL.search(text, 0, _HEAD))

    def _relatives(self, path: PurePath) -> list[str]:
        lowered = PurePath(str(path).lower())
        roots = (PurePath(str(root).lower()) for root in self._roots)
        return [_below(root, lowered) for root in roots if _holds(root, lowered)]


def real_path(path: PurePath) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):
        return Path(path)


def path_of(snapshot: Snapshot) -> PurePath:
    """Documents that are not on disk (`untitled:`, `git:`) go by the path in their URI."""
    if snapshot.path:
        return snapshot.path.absolute()
    return PurePosixPath(unquote(re.split(r"[?#]", snapshot.uri.partition(":")[2])[0]))


def _names_of(path: PurePath) -> list[PurePath]:
    return list(dict.fromkeys([path, real_path(path)])) if isinstance(path, Path) else [path]


def _holds(folder: PurePath, path: PurePath) -> bool:
    return path.parts[: len(folder.parts)] == folder.parts


def _below(folder: PurePath, path: PurePath) -> str:
    return "/".join(path.parts[len(folder.parts) :])
