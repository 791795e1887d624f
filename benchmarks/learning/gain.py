"""What a week's history saves in the files that it did not come from."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.learning.replay import Counts, Line, Transcript, replay
from benchmarks.learning.week import Passage, Week, week_in
from benchmarks.metrics import RESAMPLES, precision, saved
from benchmarks.projects import Project
from harness.local_model import finish
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.budget import default_tokens, full_window
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.train import read_examples
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.healing import MOST_TOKENS_TAKEN_BACK
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_file import read_adapter
from lsp_llm.learning.fitting import fit
from lsp_llm.learning.phrases import Phrases
from lsp_llm.learning.tracking import PREFIX_CHARACTERS
from lsp_llm.learning.training import Trained, Training, TrainingExample
from lsp_llm.suggest.inline.decoder import SIMILAR_LINES
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import shared_length
from lsp_llm.workspace.workspace import Workspace

BASELINE = "no adapter"


def history_of(week: Week) -> tuple[TrainingExample, ...]:
    """Neighbouring lines are one example here, which spares reading their context again."""
    return tuple(
        TrainingExample(each.before[-PREFIX_CHARACTERS:], each.text) for each in week.written
    )


def measure(model: Model, projects: Sequence[Project], lines: int, passages: int) -> Iterator[str]:
    """Yields the lines of the report."""
    weeks = [week_in(project, lines) for project in projects]
    trained = []
    for project, week in zip(projects, weeks, strict=True):
        bias, both, result = _train(model, week)
        trained.append((bias, both))
        yield (
            f"- {project.name}: held-out loss {result.loss_before:.3f} to {result.loss_after:.3f}"
            + (", global bias left out" if result.bias_left_out else "")
        )

    counts: defaultdict[tuple[str, str], list[Counts]] = defaultdict(list)
    for number, week in enumerate(weeks):
        systems = {
            BASELINE: None,
            "global bias alone": trained[number][0],
            "both parts, as retrain activates them": trained[number][1],
            # Languages take turns, so this is another project in the same language.
            "another project's adapter": trained[(number + len(weeks) // 2) % len(weeks)][1],
        }
        for context in ("off", "on"):
            for transcript in _transcripts(model, week, passages, workspace=context == "on"):
                for name, adapter in systems.items():
                    counts[context, name].append(replay(transcript, model.vocabulary, adapter))

    yield f"\n{sum(each['characters'] for each in counts['on', BASELINE]):,} characters typed.\n"
    yield "| workspace context | adapter | saved | precision | points gained (95% interval) |"
    yield "|---|---|---|---|---|"
    for (context, name), ours in counts.items():
        gain = "" if name == BASELINE else points_gained(ours, counts[context, BASELINE])
        yield f"| {context} | {name} | {saved(ours):.3f} | {precision(ours):.3f} | {gain} |"


def points_gained(ours: Sequence[Counts], theirs: Sequence[Counts]) -> str:
    """With an interval from resampling the passages, in pairs."""

    def over(chosen: Sequence[int]) -> float:
        return 100 * (saved([ours[i] for i in chosen]) - saved([theirs[i] for i in chosen]))

    draws = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, len(ours)))
    low, high = np.percentile([over(draw) for draw in draws], (2.5, 97.5))
    return f"{over(range(len(ours))):+.1f} ({low:+.1f} to {high:+.1f})"


def loaded(model: Model, trained: Trained) -> Adapter:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "adapter.json").write_bytes(trained.adapter)
        adapter = read_adapter(file, model.vocabulary.pieces)
    assert adapter
    return adapter


def _train(model: Model, week: Week) -> tuple[Adapter, Adapter | None, Trained]:
    examples, pieces = history_of(week), model.vocabulary.pieces
    _, reading = finish(read_examples(Job(), model, examples, Adapter.neutral(len(pieces))))
    _, forced = finish(fit(reading, Training(examples, force=True), pieces))
    _, usual = finish(fit(reading, Training(examples), pieces))
    both = loaded(model, usual) if usual.loss_after <= usual.loss_before else None
    return replace(loaded(model, forced), phrases=Phrases(())), both, usual


def _transcripts(model: Model, week: Week, count: int, *, workspace: bool) -> Iterator[Transcript]:
    for passage in week.upcoming[:count]:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve() / "project"
            for name, text in (week.files | {passage.path: passage.before + passage.after}).items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text, "utf-8", newline="\n")
            files = Workspace([root], ContextSettings(workspace=workspace))
            try:
                files.wait_until_indexed()
                yield _transcribe(model, files, root / passage.path, passage)
            finally:
                files.close()


def _transcribe(model: Model, files: Workspace, path: Path, passage: Passage) -> Transcript:
    def document(typed: str) -> tuple[Snapshot, int]:
        text = passage.before + typed + passage.after
        return Snapshot(path.as_uri(), text, path=path), len(passage.before + typed)

    vocabulary = model.vocabulary
    info = ModelInfo("", "", model.n_ctx, model.layout.name, "CPU", 1)
    window = full_window(*document(""), files, info, default_tokens(info))
    prompt = vocabulary.encode(model.layout.arrange(window.anchor, window.typed))
    tokens = vocabulary.encode(
        model.layout.arrange(window.anchor, f"{window.typed}{passage.text}\n")
    )
    first = max(shared_length(prompt, tokens) - MOST_TOKENS_TAKEN_BACK, 1)
    batches = model.evaluator.read_once(Job(), tokens[:-1], len(tokens) - first)
    logits = dict(enumerate((row for batch in batches for row in batch), first))

    origin = sum(len(vocabulary.pieces[token]) for token in prompt)
    texts, lines = passage.text.split("\n"), []
    for number in passage.code_lines:
        above, code = "".join(f"{text}\n" for text in texts[:number]), texts[number].lstrip()
        typed = above + texts[number].removesuffix(code)
        similar = files.lines_like(*document(typed), limit=SIMILAR_LINES)
        references = replace(window, typed=typed).prediction(0, similar=similar).references
        corpus = Corpus([*map(vocabulary.reference_tokens, references)])
        lines.append(Line(origin + len(typed.encode()), code, corpus))
    return Transcript(tokens, logits, lines)
