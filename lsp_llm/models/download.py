"""Fetching files into the Hugging Face cache, in the layout that other programs share.

huggingface_hub's own download starts from nothing in each process, and leaves its temporary
file behind when killed. Editors are closed at any moment, so ours resumes.
"""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx2
from huggingface_hub import constants

from lsp_llm.models import hub
from lsp_llm.models.disk import exclusively, format_size, require_space
from lsp_llm.models.hub import Listing, RemoteFile
from lsp_llm.models.progress import Progress, Report
from lsp_llm.models.source import Repository

FRUITLESS_ATTEMPTS = 2
RETRY_SECONDS = 1.0


def snapshot_folder(listing: Listing) -> Path:
    return _repository_folder(listing.repository) / "snapshots" / listing.commit


def list_cached(repository: Repository) -> Listing | None:
    """What this or another program has already put in the cache for that revision."""
    folder = _repository_folder(repository)
    ref = folder / "refs" / repository.revision
    commit = ref.read_text(errors="replace").strip() if ref.is_file() else repository.revision
    snapshot = folder / "snapshots" / commit
    paths = {path.relative_to(snapshot).as_posix(): path for path in snapshot.rglob("*")}
    files = {
        name: RemoteFile(name, p.stat().st_size, "") for name, p in paths.items() if p.is_file()
    }
    return Listing(repository, commit, None, files) if commit and files else None


def download(
    client: httpx2.Client, listing: Listing, files: Sequence[RemoteFile], report: Report
) -> None:
    """Puts the files in the snapshot folder. Reports once per percent of their total size."""
    total = sum(file.size for file in files)
    message = f"Downloading {listing.repository.name} ({format_size(total)})"
    waiting = Progress("downloading", f"Waiting for another download of {listing.repository.name}")
    finished, reported = 0, -1

    def advance(received: int) -> None:
        nonlocal reported
        if (percent := 100 * (finished + received) // max(total, 1)) > reported:
            reported = percent
            report(Progress("downloading", message, min(percent, 100) / 100))

    folder = _repository_folder(listing.repository)
    for file in files:
        path = snapshot_folder(listing) / file.name
        lock = folder.parent / ".locks" / folder.name / f"{file.checksum}.lock"
        with exclusively(lock, report, waiting):
            if not _is_whole(path, file):
                blob = folder / "blobs" / file.checksum
                if not _is_whole(blob, file):
                    _fetch(client, listing, file, blob, advance)
                _link(path, blob)
        finished += file.size
    _name_revision(listing)


def _name_revision(listing: Listing) -> None:
    """An existing name is left alone: another program may need the snapshot that it points to."""
    revision = listing.repository.revision
    ref = _repository_folder(listing.repository) / "refs" / revision
    if revision != listing.commit and not ref.exists():
        ref.parent.mkdir(parents=True, exist_ok=True)
        ref.write_text(listing.commit)


def _repository_folder(repository: Repository) -> Path:
    name = "models--" + repository.name.replace("/", "--")
    return Path(constants.HF_HUB_CACHE).absolute() / name


def _is_whole(path: Path, file: RemoteFile) -> bool:
    return path.is_file() and path.stat().st_size == file.size


def _fetch(
    client: httpx2.Client,
    listing: Listing,
    file: RemoteFile,
    blob: Path,
    advance: Callable[[int], None],
) -> None:
    partial = blob.with_suffix(".incomplete")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    furthest, fruitless = partial.stat().st_size, 0
    require_space(blob.parent, file.size - furthest, "HF_HOME")
    while partial.stat().st_size < file.size:
        try:
            _append(client, listing.url(file), partial, file.size, advance)
            break
        except (httpx2.TransportError, httpx2.HTTPStatusError) as error:
            size = partial.stat().st_size
            furthest, fruitless = max(furthest, size), 0 if size > furthest else fruitless + 1
            if fruitless == FRUITLESS_ATTEMPTS or not _may_pass(error):
                raise
            time.sleep(RETRY_SECONDS)
    if _checksum(partial, file) != file.checksum:
        partial.unlink()
        cause = f"{file.name} arrived damaged"
        raise hub.failure(listing.repository, cause, "Check your proxy and try again")
    partial.replace(blob)


def _may_pass(error: httpx2.HTTPError) -> bool:
    if not isinstance(error, httpx2.HTTPStatusError):
        return True
    return error.response.is_server_error or error.response.status_code == 408


def _append(
    client: httpx2.Client, url: str, partial: Path, size: int, advance: Callable[[int], None]
) -> None:
    start = partial.stat().st_size
    advance(start)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with client.stream("GET", url, headers=headers) as response:
        resumed = response.raise_for_status().status_code == 206
        with partial.open("ab" if resumed else "wb") as output:
            for chunk in response.iter_bytes():
                output.write(chunk)
                output.flush()
                advance(output.tell())
                if output.tell() > size:
                    break


def _checksum(path: Path, file: RemoteFile) -> str:
    is_git_object = len(file.checksum) == 40
    digest = hashlib.sha1(b"blob %d\0" % file.size) if is_git_object else hashlib.sha256()
    with path.open("rb") as content:
        return hashlib.file_digest(content, lambda: digest).hexdigest()


def _link(path: Path, blob: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        path.symlink_to(os.path.relpath(blob, path.parent))
    except OSError:  # Windows allows links only in developer mode.
        blob.replace(path)
