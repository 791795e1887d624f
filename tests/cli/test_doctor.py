import json
import subprocess

from harness import COMMAND
from harness.tiny_models import tiny_gguf
from lsp_llm.cli.checkup import build_advice
from lsp_llm.engine.local.wire import Build
from lsp_llm.models.hardware import Gpu


def doctor(*arguments):
    return subprocess.run([COMMAND, "doctor", *arguments], capture_output=True, text=True)


def test_it_times_a_completion(model_path):
    report = json.loads(doctor("--json", "--model", str(model_path)).stdout)
    assert report["errors"] == []
    assert report["model"]["location"] == str(model_path)
    assert report["settings"]["completion"]["model"] == str(model_path)
    assert report["completion"]["completion_tokens"] == 16
    daemon = report["daemon"]
    assert (daemon["shared"], daemon["other_clients"]) == (True, 0)


def test_by_default_it_fills_less_than_a_screen(tmp_path):
    model = tiny_gguf(tmp_path / "tiny.gguf")
    verdict, *lines, last = doctor("--model", model).stdout.splitlines()
    assert verdict.startswith("lsp-llm works") and "--verbose" in last and len(lines) < 20
    assert any(line.startswith("completion tiny.gguf, on ") for line in lines)
    assert any(line.endswith("tokens a second") for line in lines)
    model.unlink()
    assert "tiny.gguf does not exist" in doctor("--model", model).stdout


def test_a_missing_model_is_named_before_the_rest_of_the_report(tmp_path):
    result = doctor("--verbose", "--model", str(tmp_path / "gone.gguf"))
    assert result.returncode == 1
    assert result.stdout.startswith("lsp-llm does not work yet.\nerrors:")
    assert "cores:" in result.stdout
    assert "languages: all" in result.stdout
    assert "gone.gguf" in result.stdout.partition("errors:")[2]


def test_a_local_chat_model_that_only_thinks_is_flagged(tmp_path):
    template = "{% for each in messages %}{{ each.content }}\n{% endfor %}<think>"
    model = tiny_gguf(tmp_path / "tiny.gguf", chat_template=template)
    (config := tmp_path / "config.toml").write_text(
        f'completion.model = "m"\nchat.model = "m"\n[models.m]\nsource = "{model}"\nn_ctx = 512\n'
    )
    [error] = json.loads(doctor("--json", "--config", config).stdout)["errors"]
    assert error == (
        "The chat model only thought, and gave no answer to a greeting in 256 tokens. "
        "Raise chat.max_tokens and n_ctx, or choose a model that need not think."
    )


def test_it_reports_what_the_build_leaves_unused():
    gpus = [Gpu("RTX 4060", ("cuda", "vulkan"))]
    gpu, vector = build_advice(Build("CPU : SSE3 = 1 |", ()), {"avx2"}, gpus)
    assert "AVX2" in vector and vector.endswith("--engine-only --backend cpu --engine-index none")
    assert "RTX 4060" in gpu and gpu.endswith("install.py --engine-only --backend cuda")
    assert build_advice(Build("CPU : AVX2 = 1 |", ("RTX 4060",)), {"avx2"}, gpus) == []
