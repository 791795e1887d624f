"""Getting a hub repository's model: one of its GGUF files, or its safetensors converted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import sleep

from lsp_llm.errors import ModelError
from lsp_llm.models import checkpoint, conversions, gguf_file, hub, vocabulary
from lsp_llm.models.convert import architecture
from lsp_llm.models.download import download, list_cached, snapshot_folder
from lsp_llm.models.progress import Notice, Progress, Report
from lsp_llm.models.source import DEFAULT_QUANT, Repository, is_gguf
from lsp_llm.models.store import StoredModel, is_whole

LONGEST_WAIT = 301
"""Seconds. The hub counts requests in windows of five minutes."""
MOST_WAITS = 3

Download = Callable[[Sequence[hub.RemoteFile], Report], None]


def fetch(repository: Repository, report: Report) -> StoredModel:
    """Puts the repository's model on disk. Without the hub, the Hugging Face cache may do."""
    waits = 0
    while True:
        try:
            return _from_hub(repository, report)
        except hub.DownloadError as error:
            if model := _from_cache(repository, report):
                return model
            if not isinstance(error, hub.RateLimitError):
                raise
            if error.seconds > LONGEST_WAIT or (waits := waits + 1) > MOST_WAITS:
                raise
            report(Progress("downloading", f"Waiting {error.seconds} s for the hub's rate limit"))
            sleep(error.seconds)


def _from_hub(repository: Repository, report: Report) -> StoredModel:
    """A public model does not need the token that the hub refuses."""

    def attempt(*, anonymous: bool) -> StoredModel:
        with hub.connect(repository, anonymous=anonymous) as client:
            listing = hub.list_files(repository)
            return _fetch(listing, partial(download, client, listing), report)

    try:
        return attempt(anonymous=False)
    except hub.StaleTokenError as stale:
        try:
            model = attempt(anonymous=True)
        except hub.SignInError:
            raise stale from None
    report(Notice(f"The hub refused your token, which this model did not need. {hub.RENEW_TOKEN}."))
    return model


def _from_cache(repository: Repository, report: Report) -> StoredModel | None:
    if cached := list_cached(repository):
        with suppress(ModelError):
            return _fetch(cached, lambda files, report: None, report)
    return None


def _fetch(listing: hub.Listing, get: Download, report: Report) -> StoredModel:
    repository, names = listing.repository, list(listing.files)
    if chosen := gguf_file.pick(repository, names):
        return _fetch_gguf(listing, chosen, get, report)
    has_weights = "model.safetensors" in names or checkpoint.INDEX in names
    if has_weights and not is_gguf(repository.selector or ""):
        return _fetch_safetensors(listing, get, report)
    if not (choices := gguf_file.first_parts(names) or list(filter(is_gguf, names))):
        wanted = repository.selector if has_weights else "GGUF or safetensors model"
        raise ModelError(f"{repository.name} holds no {wanted}. Choose a GGUF repository.")
    raise ModelError(
        f"{repository} does not pick a file. "
        f"After the colon, name one of: {', '.join(choices[:20])}."
    )


def _fetch_gguf(listing: hub.Listing, name: str, get: Download, report: Report) -> StoredModel:
    files = _named(listing, gguf_file.part_names(name))
    get(files, report)
    paths = [snapshot_folder(listing) / file.name for file in files]
    return StoredModel(
        source=str(listing.repository),
        revision=listing.repository.revision,
        licence=listing.licence,
        path=gguf_file.require_whole(paths[0]),
        downloads=tuple(paths),
    )


def _fetch_safetensors(listing: hub.Listing, get: Download, report: Report) -> StoredModel:
    repository, folder = listing.repository, snapshot_folder(listing)
    name, quant = repository.name.partition("/")[2], repository.selector or DEFAULT_QUANT
    output = conversions.target(name, f"{repository.name}@{listing.commit}", quant)
    # The small files come first: a model that cannot be converted should not cost gigabytes.
    index = [checkpoint.INDEX] if checkpoint.INDEX in listing.files else []
    small = _named(listing, ["config.json", *index])
    get(small, lambda _: None)
    architecture(checkpoint.read_json(folder / "config.json"))
    rest = _named(listing, vocabulary.file_names(listing.files) + checkpoint.shard_names(folder))
    if not is_whole(output):
        get(rest, report)
        conversions.build(folder, output, name, quant, report)
    return StoredModel(
        source=f"{repository.name}:{quant}",
        revision=repository.revision,
        licence=listing.licence,
        path=output,
        downloads=tuple(folder / file.name for file in small + rest),
    )


def _named(listing: hub.Listing, names: list[str]) -> list[hub.RemoteFile]:
    if missing := [name for name in names if name not in listing.files]:
        raise ModelError(
            f"{listing.repository.name} lacks {missing[0]}. Choose another copy of the model."
        )
    return [listing.files[name] for name in names]
