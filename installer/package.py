"""The copy of lsp-llm that is to be installed, and what wheels require."""

import importlib.metadata
import re
import tomllib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from installer.console import InstallError

ENGINE = "llama-cpp-python"


@dataclass(frozen=True)
class Package:
    """lsp-llm as a wheel or a folder of sources."""

    path: Path
    engine: str
    """The pinned requirement, such as `llama-cpp-python==0.3.38`."""
    others: tuple[str, ...]
    """All its other requirements."""


def package_in(folder: Path) -> Package:
    """The sources in a folder, or else its newest wheel."""
    if (folder / "pyproject.toml").is_file():
        project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
        requirements, path = project["project"]["dependencies"], folder
    elif wheels := list(folder.glob("lsp_llm-*.whl")):
        path = max(wheels, key=lambda wheel: [int(n) for n in re.findall(r"\d+", wheel.name)])
        requirements = requirements_of(path)
    else:
        raise InstallError(f"{folder} holds neither lsp-llm's sources nor a wheel of it.")
    engine = _engine_among(requirements)
    return Package(path, engine, tuple(other for other in requirements if other != engine))


def engine_wanted(folder: Path) -> str:
    """The engine's pin, also for the copy of the installer that is inside an installed lsp-llm."""
    if folder.parent.name == "lsp_llm":
        for found in importlib.metadata.distributions(
            name="lsp-llm", path=[str(folder.parents[1])]
        ):
            return _engine_among(found.requires or ())
    return package_in(folder).engine


def requirements_of(wheel: Path) -> list[str]:
    """What a wheel requires, its extras aside."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            [name] = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
            metadata = BytesHeaderParser().parsebytes(archive.read(name))
    except (zipfile.BadZipFile, ValueError) as error:
        raise InstallError(f"{wheel} is not a whole wheel.") from error
    return [line for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]


def _engine_among(requirements: Iterable[str]) -> str:
    return next(line for line in requirements if line.startswith(f"{ENGINE}=="))
