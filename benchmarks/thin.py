"""What lsp-llm itself costs for each token and each key, beside llama-server.

A model with a real vocabulary and one narrow layer of random weights is as quick on a CPU as a real
one is on a GPU, so it hides nothing of what runs around it. Its greedy text loops, which
speculative decoding foresees, so only sampled text is timed.
"""

import argparse
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path
from statistics import median

import gguf
import numpy as np

from benchmarks import metrics, product
from benchmarks.engine import Speed
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table
from benchmarks.peer import Peer
from benchmarks.projects import holes, holes_in, scratch_copy
from benchmarks.scenarios import Desk, Typing
from benchmarks.systems.llama_server import LlamaServer
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import N_CTX, THREADS, Setup
from harness import CACHE
from harness.llama_source import source_dir
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS

WIDTH, TOKENS, PROMPT_CHARACTERS = 64, 1500, 4000
SAMPLED = {"temperature": 0.8, "top_k": 40}
SEEDED = SAMPLED | {"seed": 1}


def thin_model(vocabulary: Path, name: str) -> Path:
    """With the tokenizer of another GGUF file."""
    if (path := CACHE / f"thin-{name}.gguf").exists():
        return path
    source, writer = gguf.GGUFReader(vocabulary), gguf.GGUFWriter(path, "llama")
    for key, field in source.fields.items():
        if key.startswith("tokenizer."):
            writer.add_key_value(key, field.contents(), *field.types)
    writer.add_context_length(N_CTX)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    size, random = len(source.fields["tokenizer.ggml.tokens"].data), np.random.default_rng(0)
    for norm in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{norm}.weight", np.ones(WIDTH, np.float32))
    layer = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    rows = {"token_embd": size, "output": size} | {f"blk.0.{each}": WIDTH for each in layer}
    for tensor, count in rows.items():
        values, kind = random.normal(0, 0.2, (count, WIDTH)), gguf.GGMLQuantizationType.Q4_0
        data = gguf.quantize(values.astype(np.float32), kind)
        writer.add_tensor(f"{tensor}.weight", data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def our_speed(ours: LspLlm, prompt: str, sampling: dict) -> Speed:
    sent = time.monotonic()
    answer, arrivals = ours.generate(
        prompt=prompt, min_tokens=TOKENS, max_tokens=TOKENS, **sampling
    )
    usage = answer["usage"]
    read = usage["prompt_tokens"] - usage["cached_tokens"]
    return Speed.of(sent, arrivals, read, usage["completion_tokens"])


def peer_speed(peer: Peer, prompt: str, sampling: dict) -> Speed:
    sent, options = time.monotonic(), sampling | {"samplers": ["top_k", "temperature"]}
    stream = peer.stream(prompt=prompt, n_predict=TOKENS, ignore_eos=True, **options)
    events = [(time.monotonic(), event) for event in stream]
    timings = events[-1][1]["timings"]
    arrivals = [arrived for arrived, _ in events]
    return Speed.of(sent, arrivals, timings["prompt_n"], timings["predicted_n"])


def speeds(launch: Callable[[Setup], LspLlm], setup: Setup, rounds: int) -> Iterator[tuple]:
    prompts = [h.before for h in holes("report", 60) if h.before[PROMPT_CHARACTERS:]][: 2 * rounds]
    with (
        closing(Peer(setup.model, threads=THREADS, n_ctx=N_CTX)) as peer,
        closing(launch(setup)) as ours,
    ):
        peer.complete(prompt="import", n_predict=1)
        runs: list[list[Speed]] = [[], []]
        for prompt, sampling in zip(prompts, cycle((SAMPLED, SEEDED))):
            for its, system, speed in zip(runs, (ours, peer), (our_speed, peer_speed), strict=True):
                for tree in (ours.processes, ProcessTree(peer.process.pid)):
                    tree.wait_until_idle(time.monotonic() + PATIENCE_SECONDS)
                its.append(speed(system, prompt[-PROMPT_CHARACTERS:], sampling))
    for first, title in enumerate(("sampled tokens/s", "the same, with a seed")):
        yield title, *(median(run.decode for run in its[first::2]) for its in runs)
    yield "prefill, tokens/s", *(median(run.prefill for run in its) for its in runs)


def waits(launch: Callable[[Setup], LspLlm], setup: Setup) -> tuple:
    means = []
    for start in (launch, LlamaServer):
        with closing(start(setup)) as running:
            desk = Desk(running, real_time=False)
            desk.settle()
            places = holes_in(holes("report", 1)[0].project)[:2]
            means.append(metrics.mean_wait([Typing(waiting=True)(desk, each) for each in places]))
    return "mean wait for a key, ms", *means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--command", type=shlex.split, default=product.COMMAND)
    options, rows = parser.parse_args(), []
    vocabularies = {
        "Granite": product.pull(product.MODEL),
        "Qwen": source_dir() / "vendor/llama.cpp/models/ggml-vocab-qwen2.gguf",
    }

    def launch(setup: Setup) -> LspLlm:
        return LspLlm(setup, command=options.command)

    with scratch_copy(holes("report", 1)[0].project) as root:
        for name, vocabulary in vocabularies.items():
            setup = Setup(thin_model(vocabulary, name), root, popup=False)
            for title, ours, peer in (*speeds(launch, setup, options.rounds), waits(launch, setup)):
                rows.append((name, title, f"{ours:,.1f}", f"{peer:,.1f}", f"{ours / peer:.2f}"))
    header = "vocabulary", "", "lsp-llm", "llama-server", "ratio"
    print(table(f"A thin model on {hardware()}", header, rows))


if __name__ == "__main__":
    main()
