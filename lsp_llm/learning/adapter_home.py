"""Which folder holds a model's adapters.

A folder is named after the model's file. But a converted file gets a new name whenever its source
is touched, so a claim, kept beside the folders, ties the source to the folder that it already has.
"""

from contextlib import suppress
from pathlib import Path

from lsp_llm.config.paths import data_dir
from lsp_llm.learning.adapter_folder import ACTIVE
from lsp_llm.models import conversions, store
from lsp_llm.models.presets import FORMER_SOURCES


def home_of(model_file: Path) -> Path:
    """The folder of the model's adapters, which need not exist yet. It reads the disk."""
    own = data_dir() / "adapters" / model_file.stem
    if not (entry := store.conversion_at(model_file)):
        return own
    claim = own.with_name(f"{store.digest(entry.source, entry.revision)}.claim")
    with suppress(OSError):  # Whoever reads or writes the adapter says what is wrong.
        if claimed := _claimed_by(claim):
            return claimed
        found = own if own.is_dir() else _newest_orphan(model_file, own.parent)
        if found := found or _former_home(entry):
            with suppress(OSError):
                claim.write_text(found.name, encoding="utf-8", errors="surrogateescape")
            return found
    return own


def _former_home(entry: store.StoredModel) -> Path | None:
    """A preset keeps what it has learned when it moves to another quantization."""
    source = FORMER_SOURCES.get(entry.source)
    former = store.find(source, entry.revision) if source else None
    return home if former and (home := home_of(former.path)).is_dir() else None


def _claimed_by(claim: Path) -> Path | None:
    name = claim.is_file() and claim.read_text(encoding="utf-8", errors="surrogateescape")
    return claim.parent / name if name and (claim.parent / name).is_dir() else None


def _newest_orphan(model_file: Path, root: Path) -> Path | None:
    """The folder of an earlier conversion of the same name, whose file is gone."""
    claimed = set(map(_claimed_by, root.glob("*.claim")))
    orphans = [
        active
        for active in root.glob(f"*/{ACTIVE}")
        if conversions.label(active.parent.name) == conversions.label(model_file.stem)
        and not model_file.with_stem(active.parent.name).exists()
        and active.parent not in claimed
    ]
    return max(orphans, key=lambda active: active.stat().st_mtime_ns).parent if orphans else None
