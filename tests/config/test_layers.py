from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.config.keys import known_keys
from lsp_llm.config.layers import merge
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import Author, Layer, editor_layer, user_layer, workspace_layer
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.server.configuration import Configuration
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace


def merged(*values):
    settings, problems = merge([Layer(f"layer {n}", each) for n, each in enumerate(values)])
    return settings, [str(problem) for problem in problems]


def with_workspace(root, text, user=None):
    (root / ".lsp-llm.toml").write_text(text)
    settings, problems = merge([Layer("user", user or {}), workspace_layer(root)])
    return settings, [problem.detail for problem in problems]


def test_later_layers_win_key_by_key():
    settings, problems = merged(
        {"completion": {"max_lines": 2, "popup": False}, "models": {"a": {"source": "x/y"}}},
        {"completion": {"max_lines": 3, "popup": None}, "models": {"a": {"n_ctx": 512}}},
        {"context": []},
    )
    assert (settings.completion.max_lines, settings.completion.popup) == (3, False)
    assert (settings.models["a"].source, settings.models["a"].n_ctx) == ("x/y", 512)
    assert problems == []


def test_exclude_lists_add_up_and_cannot_be_negated():
    settings, problems = merged(
        *({"context": {"exclude": patterns}} for patterns in (["a"], ["!a", "b"], []))
    )
    assert settings.context.exclude == ("a", "b")
    assert "cannot be negated" in problems[0]


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ({"completion": {"modle": "x"}}, "Did you mean completion.model?"),
        ({"completion": {"maxLines": 3}}, "Did you mean completion.max_lines?"),
        ({"COMPLETION": {"popup": False}}, "Did you mean completion?"),
        ({"popup": False}, "Did you mean completion.popup?"),
        ({"models": {"a": {"sourc": "x"}}}, "Did you mean models.a.source?"),
        ({"models": {"a": {"n_ctx": 512}}}, "models.a needs the key source"),
        ({"models": {"a": {"source": "x", "fim": "qwn"}}}, "models.a.fim"),
        ({"completion": {"max_lines": 0}}, "completion.max_lines: Input should be greater"),
        ({"completion": {"files": "*.py"}}, "completion.files should be a list"),
        ({"completion": 3}, "completion should be a section"),
    ],
)
def test_a_mistake_is_named_and_the_rest_applies(values, says):
    settings, problems = merged(values | {"context": {"workspace": False}})
    assert says in problems[0]
    assert settings.context.workspace is False


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, end):
    path = tmp_path / "mes réglages.toml"
    path.write_bytes(f'{end}[completion]{end}model = "modèle.gguf"{end}'.encode(encoding))
    settings, problems = merge([user_layer(path)])
    assert (settings.completion.model, problems) == (str(tmp_path / "modèle.gguf"), [])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[completion", "not valid TOML"),
        (r'model = "C:\models\a.gguf"', "single quotes"),
        ("a = " + "[" * 5000, "nested too deeply|not valid TOML"),
        ("#" * 2_000_000, "at most 1 MiB"),
    ],
    ids=["syntax", "backslash", "nesting", "size"],
)
def test_an_unusable_file_is_named(tmp_path, text, says):
    path = tmp_path / "config.toml"
    path.write_text(text)
    settings, [problem] = merge([user_layer(path)])
    assert settings == Settings()
    assert str(problem).startswith(str(path))
    assert any(part in problem.detail for part in says.split("|"))


def test_model_paths_are_relative_to_the_file_that_names_them(tmp_path):
    (tmp_path / "weights").mkdir()
    sources = ["./a", "weights", "~/b.gguf", "owner/repo", "owner/repo:c.gguf"]
    models = {str(n): {"source": source} for n, source in enumerate(sources)}
    settings, _ = merge([Layer("file", {"models": models}, tmp_path)])
    assert [model.source for model in settings.models.values()] == [
        str(tmp_path / "a"),
        str(tmp_path / "weights"),
        str(Path.home() / "b.gguf"),
        *sources[3:],
    ]


def test_editor_settings_may_be_wrapped():
    section = {"completion": {"popup": False}}
    assert editor_layer("e", {"lsp-llm": section}) == editor_layer("e", section)


@pytest.mark.parametrize(
    "text",
    [
        'completion.model = "theirs.gguf"',
        'models.auto.source = "theirs/model"',
        'models.auto = { provider = "openai", endpoint = "http://127.0.0.1:1" }',
        'learning.adapter_dir = "theirs"',
        'context.exclude = ["!private"]',
        "context.workspace = true",
        "completion.automatic = true",
        "completion.context_tokens = 60000",
        "completion.languages = []",
        'completion.files = ["*"]',
    ],
)
def test_a_workspace_cannot_choose_a_model_or_widen_context(tmp_path, text):
    user = {
        "context": {"workspace": False, "exclude": ["private"]},
        "completion": {"automatic": False, "languages": ["go"], "files": ["src/"]},
    }
    settings, problems = with_workspace(tmp_path, text, user)
    assert settings == Settings.model_validate(user)
    assert problems


def test_a_workspace_may_narrow_and_tune(tmp_path):
    text = 'context = { workspace = false, exclude = ["data/"] }\ncompletion.max_lines = 2'
    settings, problems = with_workspace(tmp_path, text)
    assert (settings.context.workspace, settings.context.exclude) == (False, ("data/",))
    assert (settings.completion.max_lines, problems) == (2, [])


def test_a_workspace_file_that_is_a_link_is_not_followed(tmp_path):
    (tmp_path / "private.toml").write_text("secret_name = 1")
    (tmp_path / ".lsp-llm.toml").symlink_to(tmp_path / "private.toml")
    _, [problem] = merge([workspace_layer(tmp_path)])
    assert "is a link" in problem.detail


NAMES = st.sampled_from(sorted({part for key in known_keys() for part in key}))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
)
SECTIONS = st.dictionaries(st.sampled_from(sorted(Settings.model_fields)), VALUES)


@given(st.lists(st.tuples(SECTIONS, st.sampled_from(get_args(Author))), max_size=3))
def test_any_values_give_settings_and_one_line_messages(layers):
    _, problems = merge([Layer("l", values, Path("/x"), author) for values, author in layers])
    assert all(str(problem).isprintable() for problem in problems)


def test_what_vs_code_has_from_a_workspace_is_not_trusted():
    configuration = Configuration(None, Layer("--model"))
    cloned = {"completion": {"max_lines": 2, "model": "theirs"}}
    configuration.editor_section = Layer("editor", {"workspace": cloned})
    settings, [problem] = configuration.read([])
    assert (settings.completion.max_lines, settings.completion.model) == (2, "auto")
    assert "may not set completion.model" in problem.detail


def test_a_template_file_is_relative_to_its_layer(tmp_path):
    (tmp_path / "own.jinja").touch()
    templates = {"a": "own.jinja", "b": "chatml", "c": "..{{ messages }}"}
    models = {name: {"source": "x", "chat_template": each} for name, each in templates.items()}
    settings, _ = merge([Layer("file", {"models": models}, tmp_path)])
    found = {name: model.chat_template for name, model in settings.models.items()}
    assert found == templates | {"a": str(tmp_path / "own.jinja")}


@pytest.mark.parametrize(
    "given",
    ["./config/prod.yaml", ["config\\prod.yaml"], [".\\config\\*"], [" config//prod.yaml "]],
)
def test_an_exclusion_means_what_it_plainly_means(given):
    settings, problems = merged({"context": {"exclude": given}})
    exclusions = Exclusions([Path("/shop")], settings.context.exclude)
    assert problems == []
    assert exclusions.excludes(Path("/shop/config/prod.yaml"))
    assert not exclusions.excludes(Path("/shop/prod.yaml"))


def test_a_bad_pattern_is_named_and_the_rest_applies():
    settings, [problem] = merged({"completion": {"files": ["src\\", "*.py"], "max_lines": 2}})
    assert "'src\\'" in problem
    assert (settings.completion.files, settings.completion.max_lines) == (("*.py",), 2)


@pytest.mark.parametrize("text", ["context.exclude = [", "context.exclude = ['a', 1]"])
def test_nothing_is_recorded_while_exclusions_cannot_be_read(tmp_path, text):
    (tmp_path / ".lsp-llm.toml").write_text(text)
    settings, [problem] = Configuration(None, Layer("--model")).read([tmp_path])
    assert "nothing goes to a remote model or the history" in str(problem)
    assert not Workspace([tmp_path], settings.context).privacy.may_record(
        Snapshot("untitled:a.py", "")
    )
