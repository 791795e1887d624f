"""Asking a Hugging Face hub what a repository holds, and explaining why it would not say."""

import math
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
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    parse_ratelimit_headers,
)

from lsp_llm.errors import ModelError
from lsp_llm.models.source import Repository
from lsp_llm.text.retry_after import retry_after

LONGEST_SILENCE = 30
"""Seconds. HF_HUB_DOWNLOAD_TIMEOUT may shorten the wait, but never leave an editor hanging."""
BY_HAND = "copy a GGUF file to this machine by hand and set the model to its path"
RENEW_TOKEN = "Correct or unset HF_TOKEN, or run `hf auth login` again"
_UNSTATED_WAIT = 10
_LIBRARY = "lsp-llm"
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class DownloadError(ModelError):
    """The hub did not deliver."""


class RefusedError(DownloadError):
    """The hub answered, and the answer was no."""


class SignInError(RefusedError):
    """The hub wants a token, and was sent none."""


class StaleTokenError(DownloadError):
    """The hub does not know the token, and then refuses even a public repository."""


class RateLimitError(DownloadError):
    """The hub takes no more requests for some seconds."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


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
def connect(repository: Repository, *, anonymous: bool) -> Iterator[httpx2.Client]:
    """A client that honours the token, proxy and CA variables, and fails with a ModelError."""
    if constants.HF_HUB_OFFLINE:
        raise failure(repository, "HF_HUB_OFFLINE is set", "Unset it")
    # Otherwise the library asks the hub for a list of tools, and reports those that it finds here.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        client = _client(repository, anonymous=anonymous)
    except (ValueError, ImportError, httpx2.InvalidURL) as error:
        cause = "the proxy or token settings cannot be used"
        raise failure(repository, cause, "Check HTTPS_PROXY, ALL_PROXY and HF_TOKEN") from error
    set_client_factory(partial(_client, repository, anonymous=anonymous))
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


def _client(repository: Repository, *, anonymous: bool) -> httpx2.Client:
    timeout = httpx2.Timeout(min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_SILENCE))

    def limit_wait(request: httpx2.Request) -> None:
        """`HfApi` turns the client's time-out off in each request."""
        request.extensions["timeout"] = timeout.as_dict()

    def withhold_token(request: httpx2.Request) -> None:
        if anonymous:
            request.headers.pop("authorization", None)

    def fail_at_once(response: httpx2.Response) -> None:
        """`HfApi` would wait in silence for as long as a busy hub asks."""
        if response.is_error:
            response.raise_for_status()

    return httpx2.Client(
        headers=build_hf_headers(library_name=_LIBRARY),
        verify=_trust(repository),
        follow_redirects=True,
        event_hooks={"request": [limit_wait, withhold_token], "response": [fail_at_once]},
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
        return _explain_status(repository, error.response)
    if isinstance(error, httpx2.TimeoutException):
        return failure(repository, "the connection stalled", "Try again to resume")
    detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    if "certificate" in detail.lower():
        return failure(repository, detail, "Set SSL_CERT_FILE to your network's CA certificate")
    return failure(repository, detail, "Check the network, HTTPS_PROXY and HF_ENDPOINT")


def _explain_status(repository: Repository, response: httpx2.Response) -> DownloadError:
    status, has_token = response.status_code, "authorization" in response.request.headers
    cause = f"the hub answered {status}"
    if status == 429:
        seconds = _seconds_to_wait(response.headers)
        remedy = f"Try again in {seconds} s" + ("" if has_token else ", set HF_TOKEN for more")
        return RateLimitError(str(failure(repository, f"{cause}, its rate limit", remedy)), seconds)
    if status == 401 and has_token:
        return StaleTokenError(*failure(repository, f"{cause} to your token", RENEW_TOKEN).args)
    if status not in (401, 403, 404):
        return failure(repository, cause, "Try again later")
    remedy = (
        f"Check the name and the revision ({repository.revision}), "
        "set HF_TOKEN if the model is gated or private"
    )
    kind = SignInError if status == 401 else RefusedError
    return kind(*failure(repository, cause, remedy).args)


def _seconds_to_wait(headers: httpx2.Headers) -> int:
    if (limit := parse_ratelimit_headers(headers)) and limit.remaining == 0:
        return limit.reset_in_seconds + 1  # The hub rounds.
    return math.ceil(retry_after(headers)) or _UNSTATED_WAIT
