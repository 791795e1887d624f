import json
import shutil
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest
import trustme
from huggingface_hub import constants
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

from harness import COMMAND
from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.errors import ModelError
from lsp_llm.models import fetch, inventory, store
from lsp_llm.models import hub as hub_client
from tests.models.checkpoints import write_checkpoint
from tests.models.mock_hub import Hub, serving

FILE = "tiny-Q8_0.gguf"


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def test_progress_names_the_size_and_a_cached_model_needs_no_network(get, hub, published, events):
    path = get("acme/tiny")
    assert path.read_bytes() == published
    assert events[0].message == f"Downloading acme/tiny ({len(published) / 1000:.0f} kB)"
    assert (events[0].fraction, events[-1].fraction) == (0, 1)
    hub.requests.clear()
    assert (get("acme/tiny"), hub.requests) == (path, [])


def test_the_cache_is_shared_with_other_programs(get, hub, published):
    path = get("acme/tiny")
    assert huggingface_hub.try_to_load_from_cache("acme/tiny", FILE) == str(path)
    shutil.rmtree(store.folder())
    hub.status = 503
    assert get("acme/tiny:q8_0") == path


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("", "m.Q4_0.gguf"),
        (":q4_k", "m.Q4_K.gguf"),
        (":F16", "m.f16.gguf"),
        (":m.BF16.gguf", "m.BF16.gguf"),
        (":Q8_0", "m-Q8_0-00001-of-00002.gguf"),
        (":big one/m-Q8_0-00002-of-00002.gguf", "m-Q8_0-00001-of-00002.gguf"),
    ],
)
def test_a_selector_picks_the_file(get, hub, tmp_path, selector, expected):
    folder = tmp_path / "many"
    (folder / "big one").mkdir(parents=True)
    for name in ("m.Q4_0", "m.Q4_0_8_8", "m.Q4_K", "m.Q4_K_M", "m.BF16", "m.f16", "mmproj-f16"):
        tiny_gguf(folder / f"{name}.gguf")
    tiny_gguf(folder / "big one" / "m-Q8_0.gguf", parts=2)
    hub.publish("acme/many", folder)
    assert get(f"acme/many{selector}").name == expected
    assert len(hub.transfers) == (2 if "-of-" in expected else 1)


def test_a_selector_that_picks_nothing_lists_the_files(get, published):
    with pytest.raises(ModelError, match=f"name one of: {FILE}"):
        get("acme/tiny:Q2_K")


def test_revisions_are_kept_apart(get, hub, published, tmp_path):
    other = tiny_gguf(tmp_path / "tiny" / FILE, seed=1)
    hub.publish("acme/tiny", other.parent, "refs/pr/1")
    assert get("acme/tiny", revision="refs/pr/1").read_bytes() == other.read_bytes()
    assert get("acme/tiny").read_bytes() == published
    with pytest.raises(ModelError, match=r"404.*revision \(v9\)"):
        get("acme/tiny", revision="v9")
    with pytest.raises(ModelError, match="not a branch"):
        get("acme/tiny", revision="../main")


def test_sharded_safetensors_are_downloaded_and_converted_once(get, hub, tmp_path):
    write_checkpoint(tmp_path / "raw", shards=2)
    (tmp_path / "raw" / "pytorch_model.bin").write_bytes(b"not needed")
    hub.publish("acme/raw", tmp_path / "raw")
    path = get("acme/raw:Q4_0")
    assert len(hub.transfers) == 6
    assert get("acme/raw:Q8_0").stat().st_size > path.stat().st_size
    assert len(hub.transfers) == 6
    hub.requests.clear()
    assert (get("acme/raw"), hub.requests) == (path, [])


def test_another_architecture_is_refused_before_its_weights_are_fetched(get, hub, tmp_path):
    write_checkpoint(tmp_path / "raw", architectures=["PhiForCausalLM"])
    hub.publish("acme/raw", tmp_path / "raw")
    with pytest.raises(ModelError, match="PhiForCausalLM"):
        get("acme/raw")
    assert hub.transfers == [("config.json", 0)]


@pytest.mark.parametrize("faults", [["hang up"], ["hang up", "no ranges"], ["busy"]], ids=str)
def test_a_passing_fault_is_survived(get, hub, published, faults):
    hub.faults = list(faults)
    assert get("acme/tiny").read_bytes() == published
    assert hub.faults == []


def test_a_stall_ends_in_a_message_and_the_next_try_resumes(get, hub, published, monkeypatch):
    hub.faults = ["hang up", "stall", "stall"]
    with monkeypatch.context() as impatient:
        impatient.setattr(hub_client, "LONGEST_SILENCE", 1)
        with pytest.raises(ModelError, match=r"stalled.*GGUF file to this machine by hand"):
            get("acme/tiny")
    hub.faults.clear()
    assert get("acme/tiny").read_bytes() == published
    assert hub.transfers[-1] == (FILE, len(published) // 2)


def test_a_garbled_file_is_never_kept(get, hub, published):
    hub.faults = ["garble"]
    with pytest.raises(ModelError, match="arrived damaged"):
        get("acme/tiny")
    assert get("acme/tiny").read_bytes() == published


def test_a_killed_download_resumes(get, hub, published, tmp_path):
    half = len(published) // 2
    hub.faults = ["stall"]
    with subprocess.Popen([COMMAND, "pull", "acme/tiny"], stderr=subprocess.DEVNULL) as pull:
        wait_until(lambda: [p.stat().st_size for p in tmp_path.rglob("*.incomplete")] == [half])
        pull.kill()
    assert get("acme/tiny").read_bytes() == published
    assert hub.transfers == [(FILE, 0), (FILE, half)]


def test_two_editors_share_one_download(get, hub, published, events):
    hub.faults = ["stall"]
    command = [COMMAND, "pull", "acme/tiny", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first, ThreadPoolExecutor() as pool:
        wait_until(lambda: hub.transfers)
        second = pool.submit(get, "acme/tiny")
        wait_until(lambda: events)
        hub.released.set()
        assert json.load(first.stdout)["path"] == str(second.result())
    assert events[0].message == "Waiting for another download of acme/tiny"
    assert hub.transfers == [(FILE, 0)]


@pytest.mark.parametrize(
    ("status", "cause"), [(403, "403.*HF_TOKEN"), (500, "500"), (200, "not a model hub")]
)
def test_a_blocked_hub_says_how_to_do_without(get, hub, status, cause):
    hub.status = status
    with pytest.raises(ModelError, match=f"{cause}.*by hand"):
        get("acme/tiny")


def test_a_silent_hub_does_not_hang_the_listing(get, hub, monkeypatch):
    hub.silent = True
    monkeypatch.setattr(hub_client, "LONGEST_SILENCE", 0.1)
    with pytest.raises(ModelError, match="stalled"):
        get("acme/tiny")


def test_the_hub_is_asked_only_for_the_model_and_told_only_versions(hub, published, monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK", raising=False)
    monkeypatch.delenv("DISABLE_TELEMETRY", raising=False)
    subprocess.run([COMMAND, "pull", "acme/tiny"], check=True, capture_output=True)
    commit = hub.commits["acme/tiny", "main"]
    assert [path.partition("?")[0] for path in hub.requests] == [
        "/api/models/acme/tiny/revision/main",
        f"/api/models/acme/tiny/tree/{commit}",
        f"/acme/tiny/resolve/{commit}/{FILE}",
        f"/cdn/{commit}/{FILE}",
    ]
    [agent] = hub.agents
    assert [part.split("/")[0] for part in agent.split("; ")] == ["lsp-llm", "hf_hub", "python"]


def test_offline_mode_makes_no_request(get, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        get("acme/tiny")
    assert hub.requests == []


def test_the_token_is_sent(get, hub, published, monkeypatch):
    hub.token = "hf_example"
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert get("acme/tiny").read_bytes() == published


def test_a_stale_token_is_named_and_does_not_stop_a_public_model(
    get, hub, published, monkeypatch, events
):
    hub.revoked = "hf_old"
    monkeypatch.setenv("HF_TOKEN", hub.revoked)
    assert get("acme/tiny").read_bytes() == published
    assert "refused your token" in events[-1].message

    hub.token = "hf_new"
    hub.requests.clear()
    with pytest.raises(ModelError, match=r"Qwen.*401 to your token.*hf auth login"):
        get("auto")
    assert len(hub.requests) == 2  # With the token and without, and none for a weaker model.


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(fetch, "sleep", (waits := []).append)
    return waits


def test_a_rate_limit_is_waited_out_aloud(get, hub, published, events, waits):
    listing, file = 1, 4
    hub.limits = {listing: {"RateLimit": '"api";r=0;t=55'}, file: {"Retry-After": "7"}}
    assert get("acme/tiny").read_bytes() == published
    assert waits == [56, 7]
    assert events[0].message == "Waiting 56 s for the hub's rate limit"


@pytest.mark.parametrize(("seconds", "expected"), [(3600, []), (2, [2, 2, 2])])
def test_a_rate_limit_that_lasts_says_when_to_come_back(get, hub, waits, seconds, expected):
    hub.limits = {number: {"Retry-After": seconds} for number in range(9)}
    with pytest.raises(ModelError, match=f"rate limit. Try again in {seconds} s"):
        get("acme/tiny")
    assert waits == expected


def test_a_shared_blob_goes_with_the_last_model_that_uses_it(get, hub, published, tmp_path):
    hub.publish("acme/twin", tmp_path / "tiny")
    first, twin = get("acme/tiny"), get("acme/twin")
    for path in (first, twin):  # As the library does after a download of its own.
        assert publish_blob_to_shared_store(
            blob_path=str(path.resolve()),
            xet_hash="ab" * 32,
            cache_dir=constants.HF_HUB_CACHE,
            expected_size=len(published),
        )
    shared = twin.resolve()
    assert inventory.remove(LocalModel(source="acme/tiny")) == 0
    assert twin.read_bytes() == published
    assert inventory.remove(LocalModel(source="acme/twin")) == len(published)
    assert not shared.exists()


def test_the_proxy_variables_are_honoured(get, hub, published, monkeypatch):
    with serving(Hub()) as proxy:
        proxy.status = 407
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        with pytest.raises(ModelError, match="407"):
            get("acme/tiny")
        assert proxy.requests == [f"{hub.url}/api/models/acme/tiny/revision/main"]
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert get("acme/tiny").read_bytes() == published


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_certificate_authority(get, published, tmp_path, monkeypatch, variable):
    authority, secure = trustme.CA(), Hub()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    secure.publish("acme/tiny", tmp_path / "tiny")
    monkeypatch.setattr(constants, "ENDPOINT", secure.url.replace("http", "https"))
    with serving(secure):
        with pytest.raises(ModelError, match="Set SSL_CERT_FILE"):
            get("acme/tiny")
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        with pytest.raises(ModelError, match=f"{variable} names .*ca.pem"):
            get("acme/tiny")
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        assert get("acme/tiny").read_bytes() == published


def test_a_full_disk_is_met_before_downloading(get, hub, published, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2000))
    with pytest.raises(ModelError, match=r"2 kB is free.*HF_HOME"):
        get("acme/tiny")
    assert hub.transfers == []


def test_a_cache_that_cannot_be_written_is_named(get, published, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    with pytest.raises(ModelError, match=r"cache.*XDG_CACHE_HOME"):
        get("acme/tiny")
