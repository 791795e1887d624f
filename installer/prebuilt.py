"""Prebuilt engines, from the index of llama-cpp-python's authors or a mirror of it."""

import http.client
import queue
import ssl
import threading
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

from installer.console import CommandError, InstallError
from installer.environment import Environment
from installer.machine import Nvidia
from installer.package import ENGINE

AUTHORS_INDEX = "https://abetlen.github.io/llama-cpp-python/whl"
PATIENCE_SECONDS = 5

# From the pinned release's README and workflows. Check them whenever the pin moves.
CUDA_VERSIONS = ((13, 2), (13, 0), (12, 5), (12, 4), (12, 3), (12, 2), (12, 1), (11, 8))
CAPABILITIES = {13: ((7, 5), (99, 0)), 12: ((6, 0), (99, 0)), 11: ((6, 0), (8, 9))}


def kinds(backend: str, nvidia: Nvidia | None) -> list[str]:
    """The index's folders that may hold a wheel for a back end, the best first."""
    if backend != "cuda":
        return [backend]
    versions = [version for version in CUDA_VERSIONS if not nvidia or _runs(version, nvidia)]
    if nvidia:
        versions.sort(key=lambda version: version[0] not in nvidia.runtimes)
    return [f"cu{major}{minor}" for major, minor in versions]


def _runs(cuda: tuple[int, int], card: Nvidia) -> bool:
    oldest, newest = CAPABILITIES[cuda[0]]
    return cuda <= card.newest_cuda and oldest <= (card.capability or oldest) <= newest


class Index:
    """An address with a folder for each kind of wheel. Only the engine is ever taken from it."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        parts = urlsplit(self._url)
        self._host = parts.netloc.rpartition("@")[2]
        self.address = urlunsplit(parts._replace(netloc=self._host))
        """Without any password."""
        self.is_out_of_reach = False

    def download(
        self, requirement: str, kinds: Sequence[str], environment: Environment, folder: Path
    ) -> Path:
        """The first wheel that fits this machine. The kind "" is the address itself."""
        for kind in kinds:
            page = "/".join(filter(None, [kind, ENGINE]))
            if not self._has(f"{self.address}/{page}/"):
                continue
            # As the variable, it replaces the links in pip's settings; an option would add to them.
            links = f"{self._url}/{page}/".replace(" ", "%20")
            options = ["--no-index", "--no-deps", "--only-binary=:all:", "--retries=1"]
            if self._url.startswith("http:"):
                options.append(f"--trusted-host={self._host}")
            try:
                environment.pip(
                    "download", *options, "--timeout=20", "--dest", folder, requirement,
                    PIP_FIND_LINKS=links,
                )  # fmt: skip
            except CommandError as error:
                if "No matching distribution" in error.output:
                    continue
                raise InstallError(f"The download failed. {error}") from error
            return next(folder.glob("*.whl"))
        raise InstallError(f"{self.address} has no wheel of {requirement} that fits this machine.")

    def _has(self, page: str) -> bool:
        """Whether a page is worth asking pip, which can wait minutes on a silent network."""
        if page.startswith("file:"):
            return Path(urllib.request.url2pathname(urlsplit(page).path)).exists()
        answers: queue.Queue[bool | Exception] = queue.Queue()
        # A thread, because a socket's timeout covers neither the name's lookup nor all addresses.
        threading.Thread(target=lambda: answers.put(_exists(page)), daemon=True).start()
        try:
            answer = answers.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            answer = TimeoutError(f"no answer in {PATIENCE_SECONDS} s")
        if isinstance(answer, bool):
            return answer
        self.is_out_of_reach = True
        raise InstallError(f"{self.address} is out of reach: {answer}.")


def _exists(page: str) -> bool | Exception:
    try:
        urllib.request.urlopen(page, timeout=PATIENCE_SECONDS).close()
    except urllib.error.HTTPError as error:
        # pip may have the password that we lack.
        return error.code != 404 if error.code in (401, 404) else error
    except urllib.error.URLError as error:
        # pip has certificates of its own, which a Python from python.org on macOS has not.
        return isinstance(error.reason, ssl.SSLCertVerificationError) or OSError(error.reason)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return error
    return True
