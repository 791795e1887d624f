"""Asking a Hugging Face hub what a repository holds, and explaining why it would not say."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import httpx2
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from lsp_llm.errors import ModelError
from lsp_llm.models.source import Repository

LONGEST_SILENCE = 30
"""Seconds. HF_HUB_DOWNLOAD_TIMEOUT may shorten the wait, but never leave an editor hanging."""
BY_HAND = "copy a GGUF file to this machine by hand and set the model to its path"
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class DownloadError(ModelError):
    """The hub did not deliver."""


class RefusedError(DownloadError):
    """The hub answered, and the answer was no."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    checksum: str
    """SHA-256 for a large file, Git's SHA-1 for a small one."""


@dataclass(frozen=True)
class Listing:
    repository: Repository
    commit: str
    licence: str | None
    files: dict[str, RemoteFile]

    def url(self, file: RemoteFile) -> str:
        name = self.repository.name
        return f"{constants.ENDPOINT}/{name}/resolve/{self.commit}/{quote(file.name)}"


@contextmanager
def connect(repository: Repository) -> Iterator[httpx2.Client]:
    """A client that honours the token, proxy and CA variables, and fails with a ModelError."""
    if constants.HF_HUB_OFFLINE:
        raise failure(repository, "HF_HUB_OFFLINE is set", "Unset it")
    try:
        client = httpx2.Client(
            headers=build_hf_headers(library_name="lsp-llm"),
            verify=_trust(repository),
            follow_redirects=True,
            timeout=min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_SILENCE),
        )
    except (ValueError, ImportError, httpx2.InvalidURL) as error:
        cause = "the proxy or token settings cannot be used"
        raise failure(repository, cause, "Check HTTPS_PROXY, ALL_PROXY and HF_TOKEN") from error
    try:
        with client:
            yield client
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise _explain(repository, error) from error


def list_files(client: httpx2.Client, repository: Repository) -> Listing:
    api = f"{constants.ENDPOINT}/api/models/{repository.name}"
    try:
        revision = quote(repository.revision, safe="")
        about = client.get(f"{api}/revision/{revision}").raise_for_status().json()
        commit, card = about["sha"], about.get("cardData") or {}
        if not _HASH.fullmatch(commit):
            raise ValueError(commit)
        files = {}
        page: str | None = f"{api}/tree/{commit}?recursive=true"
        while page:
            response = client.get(page).raise_for_status()
            for entry in response.json():
                if entry["type"] == "file" and _is_safe_path(name := entry["path"]):
                    checksum = (entry.get("lfs") or entry)["oid"]
                    # A gated repository masks its checksums, and then refuses the file itself.
                    checksum = checksum if _HASH.fullmatch(checksum) else "0" * 64
                    files[name] = RemoteFile(name, int(entry["size"]), checksum)
            page = response.links.get("next", {}).get("url")
        licence = str(card.get("license_name") or card.get("license") or "")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = "the answer was not a model hub's"
        raise failure(repository, cause, "Check HF_ENDPOINT and your proxy") from error
    return Listing(repository, commit, "".join(filter(str.isprintable, licence)) or None, files)


def failure(repository: Repository, cause: str, remedy: str) -> DownloadError:
    return DownloadError(f"Cannot download {repository.name}: {cause}. {remedy}, or {BY_HAND}.")


def _is_safe_path(name: str) -> bool:
    plain = name.isprintable() and not {"\\", ":"} & set(name)
    return plain and not {"", ".", ".."} & set(name.split("/"))


def _trust(repository: Repository) -> ssl.SSLContext | bool:
    """The client reads SSL_CERT_DIR itself, but not the variables of requests and curl."""
    context = None
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        if bundle := os.environ.get(variable):
            context = context or ssl.create_default_context()
            kind = "capath" if os.path.isdir(bundle) else "cafile"  # noqa: PTH112
            try:
                context.load_verify_locations(**{kind: bundle})
            except OSError as error:
                cause = f"{variable} names {bundle}, which is not a readable PEM file"
                raise failure(repository, cause, "Correct it") from error
    return context or True


def _explain(repository: Repository, error: Exception) -> ModelError:
    if isinstance(error, httpx2.HTTPStatusError):
        status = error.response.status_code
        cause = f"the hub answered {status}"
        if status not in (401, 403, 404):
            return failure(repository, cause, "Try again later")
        remedy = (
            f"Check the name and the revision ({repository.revision}), "
            "set HF_TOKEN if the model is gated or private"
        )
        return RefusedError(*failure(repository, cause, remedy).args)
    if isinstance(error, httpx2.TimeoutException):
        return failure(repository, "the connection stalled", "Try again to resume")
    detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    if "certificate" in detail.lower():
        return failure(repository, detail, "Set SSL_CERT_FILE to your network's CA certificate")
    return failure(repository, detail, "Check the network, HTTPS_PROXY and HF_ENDPOINT")
