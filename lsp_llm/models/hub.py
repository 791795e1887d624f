"""Asking a Hugging Face hub what a repository holds, and explaining why it would not say."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

import httpx2
from huggingface_hub import HfApi, RepoFile, close_session, constants, set_client_factory
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from lsp_llm.errors import ModelError
from lsp_llm.models.source import Repository

LONGEST_SILENCE = 30
"""Seconds. HF_HUB_DOWNLOAD_TIMEOUT may shorten the wait, but never leave an editor hanging."""
BY_HAND = "copy a GGUF file to this machine by hand and set the model to its path"
_LIBRARY = "lsp-llm"
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class DownloadError(ModelError):
    """The hub did not deliver."""


class RefusedError(DownloadError):
    """The hub answered, and the answer was no."""


@dataclass(frozen=True)
class RemoteFile:
    """A file in a hub's repository."""

    name: str
    size: int
    checksum: str
    """SHA-256 for a large file, Git's SHA-1 for a small one."""


@dataclass(frozen=True)
class Listing:
    """The files of a repository at one commit."""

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
    # Otherwise the library asks the hub for a list of tools, and reports those that it finds here.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        client = _client(repository)
    except (ValueError, ImportError, httpx2.InvalidURL) as error:
        cause = "the proxy or token settings cannot be used"
        raise failure(repository, cause, "Check HTTPS_PROXY, ALL_PROXY and HF_TOKEN") from error
    set_client_factory(partial(_client, repository))
    try:
        with client:
            yield client
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise _explain(repository, error) from error
    finally:
        close_session()


def list_files(repository: Repository) -> Listing:
    """What the repository holds at its revision. Call it inside `connect`."""
    api = HfApi(library_name=_LIBRARY)
    try:
        about = api.model_info(repository.name, revision=repository.revision)
        if not _HASH.fullmatch(commit := about.sha or ""):
            raise ValueError(commit)
        files = {
            entry.path: _remote_file(entry)
            for entry in api.list_repo_tree(repository.name, revision=commit, recursive=True)
            if isinstance(entry, RepoFile) and _is_safe_path(entry.path)
        }
        card = about.card_data
        licence = str((card and (card.license_name or card.license)) or "")
    except HFValidationError as error:
        raise failure(repository, "no repository can have that name", "Check it") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = "the answer was not a model hub's"
        raise failure(repository, cause, "Check HF_ENDPOINT and your proxy") from error
    return Listing(repository, commit, "".join(filter(str.isprintable, licence)) or None, files)


def failure(repository: Repository, cause: str, remedy: str) -> DownloadError:
    return DownloadError(f"Cannot download {repository.name}: {cause}. {remedy}, or {BY_HAND}.")


def _client(repository: Repository) -> httpx2.Client:
    timeout = httpx2.Timeout(min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_SILENCE))

    def limit_wait(request: httpx2.Request) -> None:
        """`HfApi` turns the client's time-out off in each request."""
        request.extensions["timeout"] = timeout.as_dict()

    def fail_at_once(response: httpx2.Response) -> None:
        """`HfApi` would wait in silence for as long as a busy hub asks."""
        if response.is_error:
            response.raise_for_status()

    return httpx2.Client(
        headers=build_hf_headers(library_name=_LIBRARY),
        verify=_trust(repository),
        follow_redirects=True,
        event_hooks={"request": [limit_wait], "response": [fail_at_once]},
    )


def _remote_file(entry: RepoFile) -> RemoteFile:
    checksum = entry.lfs.sha256 if entry.lfs else entry.blob_id
    # A gated repository masks its checksums, and then refuses the file itself.
    return RemoteFile(
        entry.path, int(entry.size), checksum if _HASH.fullmatch(checksum) else "0" * 64
    )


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
