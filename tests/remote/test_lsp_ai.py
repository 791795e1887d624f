"""Editors that are configured for lsp-ai, against the real server process."""

import json

import pytest

from harness.tiny_models import tiny_gguf
from tests.models.mock_hub import Hub
from tests.models.mock_hub import serving as serving_hub
from tests.support.client import COMMAND, Client, ResponseError

MEMORY = {"memory": {"file_store": {}}}
CODE = "def add(a, b):\n    return "
QWEN = {"start": "<|fim_prefix|>", "middle": "<|fim_suffix|>", "end": "<|fim_middle|>"}
TEMPLATE = [
    {"role": "system", "content": "Write only the code that belongs at <CURSOR>."},
    {"role": "user", "content": "{CONTEXT}\n{CODE}"},
]


def api(service):
    model = {"type": "open_ai", "model": "coder", "auth_token_env_var_name": "TEAM_KEY"}
    model |= {"chat_endpoint": f"{service.url}/v1/chat/completions", "max_requests_per_second": 2}
    simplify = {
        "action_display_name": "Simplify",
        "model": "api",
        "parameters": {
            "max_tokens": 600,
            "messages": [{"role": "user", "content": "Simplify this:\n{SELECTED_TEXT}"}],
        },
        "post_process": {
            "extractor": "(?s)<code>(.*?)</code>",
            "remove_duplicate_start": False,
            "remove_duplicate_end": False,
        },
    }
    return MEMORY | {
        "models": {"api": model},
        "completion": {"model": "api", "parameters": {"max_tokens": 80, "messages": TEMPLATE}},
        "actions": [simplify],
    }


def actions(client, uri, start, end):
    span = {"start": client.at(uri, start)["position"], "end": client.at(uri, end)["position"]}
    params = {"textDocument": {"uri": uri}, "range": span, "context": {"diagnostics": []}}
    return {each["title"]: each for each in client.request("textDocument/codeAction", params)}


def resolved(client, uri, action):
    [edit] = client.request("codeAction/resolve", action)["edit"]["changes"][uri]
    return edit


def generation(client, uri, **params):
    return client.request("textDocument/generation", client.at(uri) | params)["generatedText"]


def test_a_local_model_from_the_hub(tmp_path):
    repository, name = "ggml-org/Qwen2.5-Coder-1.5B-Q8_0-GGUF", "qwen2.5-coder-1.5b-q8_0.gguf"
    (tmp_path / "hub").mkdir()
    tiny_gguf(
        tmp_path / "hub" / name, control_tokens=[*QWEN.values(), "<|repo_name|>", "<|file_sep|>"]
    )
    model = {"type": "llama_cpp", "repository": repository, "name": name}
    parameters = {"max_context": 1500, "max_tokens": 48, "fim": QWEN}
    options = MEMORY | {
        "models": {"local": model | {"n_ctx": 4096, "n_gpu_layers": 0}},
        "completion": {"model": "local", "parameters": parameters},
    }
    with serving_hub(Hub()) as hub:
        hub.publish(repository, tmp_path / "hub")
        folders = {"HF_HUB_CACHE": str(tmp_path / "hf"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        with Client(env=folders | {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}) as client:
            client.initialize(options=options)
            client.popup(client.open(tmp_path / "a.py", CODE))
            assert client.command("lsp-llm.status")["info"]["fim"] == "qwen"
    assert client.shown() == []


def test_a_real_local_model_completes_and_generates(model_path, tmp_path):
    parameters = {"max_tokens": 8, "fim": QWEN}
    options = MEMORY | {
        "models": {"local": {"type": "llama_cpp", "file_path": str(model_path)}},
        "completion": {"model": "local", "parameters": parameters},
    }
    with Client() as client:
        client.initialize(options=options)
        uri = client.open(tmp_path / "a.py", CODE)
        [item] = client.popup(uri)["items"]
        assert item["label"].startswith("ai - a + b")
        assert generation(client, uri, model="local", parameters=parameters).startswith("a + b")
        assert generation(client, uri, model="local", parameters={"messages": TEMPLATE})


def test_templates_and_an_action(service, tmp_path):
    with Client() as client:
        client.initialize("helix", options=api(service))
        client.notify("workspace/didChangeConfiguration", {"settings": api(service)})
        uri = client.open(tmp_path / "a.py", "# {CONTEXT}\n" + CODE)
        service.pieces = ["return a", " + b"]
        end = client.at(uri)["position"]
        assert client.popup(uri)["items"] == [
            {
                "label": "ai - a + b",
                "kind": 1,
                "filterText": "    return ",
                "textEdit": {"range": {"start": end, "end": end}, "newText": "a + b"},
            }
        ]
        assert service.last.body["messages"][1]["content"] == f"\n# {{CONTEXT}}\n{CODE}<CURSOR>"
        assert service.last.body["max_tokens"] == 80

        service.pieces = ["So: <code>sum", "</code>"]
        action = actions(client, uri, 16, 19)["Simplify"]
        assert resolved(client, uri, action) == {"range": action["data"]["range"], "newText": "sum"}
        assert service.last.body["messages"][0]["content"] == "Simplify this:\nadd"
        assert service.last.body["max_tokens"] == 600

        service.pieces = ["No code."]
        with pytest.raises(ResponseError, match="nothing was changed"):
            resolved(client, uri, action)
    [refusal] = client.shown()  # Helix says nothing of an action that it could not resolve.
    assert "nothing was changed" in refusal


def test_an_action_is_a_command_for_an_editor_that_cannot_resolve_it(service, tmp_path):
    with Client() as client:
        client.initialize(options=api(service), capabilities={"workspace": {"applyEdit": True}})
        uri = client.open(tmp_path / "a.py", CODE)
        service.pieces = ["<code>sum</code>"]
        action = actions(client, uri, 4, 7)["Simplify"]
        client.command(action["command"], *action["arguments"])
        client.wait_until(lambda: client.texts[uri] == CODE.replace("add", "sum"))


def test_a_chat_in_a_file(service, tmp_path):
    parameters = {
        "max_context": 2048,
        "keep_alive": "20m",
        "options": {"num_predict": 512, "num_ctx": 8192},
        "messages": [{"role": "system", "content": "Be brief."}],
    }
    model = {"type": "ollama", "model": "qwen2.5-coder:7b"}
    model |= {f"{kind}_endpoint": f"{service.url}/api/{kind}" for kind in ("chat", "generate")}
    chat = {"trigger": "!ask", "action_display_name": "Ask", "model": "talk"}
    options = MEMORY | {"models": {"talk": model}, "chat": [chat | {"parameters": parameters}]}
    with Client() as client:
        client.initialize(options=options)
        quiet = client.open(tmp_path / "a.py", CODE)
        assert "Ask" not in actions(client, quiet, 0, 0)
        assert client.popup(quiet)["items"] == []
        text = "x\r\n!ask One\r\ntwo\r\n<|assistant|>\r\nYes\r\n<|user|>\r\nWhy?"
        uri = client.open(tmp_path / "b.md", text, "markdown")
        edit = resolved(client, uri, actions(client, uri, 0, 0)["Ask"])
        assert edit["range"]["start"] == client.at(uri)["position"]
    assert edit["newText"] == "\r\n\r\n<|assistant|>\r\na + b\r\n\r\n<|user|>\r\n"
    [seen] = service.requests
    assert [each["content"] for each in seen.body["messages"]] == [
        "Be brief.",
        "One\ntwo",
        "Yes",
        "Why?",
    ]
    assert (seen.body["keep_alive"], seen.body["options"]["num_ctx"]) == ("20m", 8192)
    assert client.shown() == []


GEMINI = {
    "systemInstruction": {"role": "system", "parts": [{"text": "Go."}]},
    "contents": [{"role": "user", "parts": [{"text": "{CODE}"}]}],
    "generationConfig": {"maxOutputTokens": 7, "topP": 0.5},
}
ASKED = [{"role": "user", "content": f"{CODE}<CURSOR>"}]


@pytest.mark.parametrize(
    ("kind", "key", "route", "parameters", "path", "sent"),
    [
        ("open_ai", "completions", "/v1/completions", {"fim": QWEN, "temperature": 0.2}, None,
         {"prompt": f"<|fim_prefix|>{CODE}<|fim_suffix|><|fim_middle|>", "temperature": 0.2}),
        ("open_ai", "completions", "/v1/completions", [], None,
         {"prompt": CODE.rstrip(), "max_tokens": 64}),
        ("mistral_fim", "fim", "/v1/fim/completions", {"stop": ["\n"]}, None,
         {"prompt": CODE, "stop": ["\n"]}),
        ("anthropic", "chat", "/v1/messages", {"system": "Go.", "messages": TEMPLATE[1:]}, None,
         {"system": "Go."}),
        ("gemini", "chat", "/v1beta/models/", GEMINI, "/v1beta/openai/chat/completions",
         {"messages": [{"role": "system", "content": "Go."}, *ASKED],
          "max_tokens": 7, "top_p": 0.5}),
    ],
)  # fmt: skip
def test_each_type_of_model(service, tmp_path, kind, key, route, parameters, path, sent):
    model = {"type": kind, "model": "m", f"{key}_endpoint": service.url + route}
    model |= {"auth_token": "sk-inline", "max_requests_per_second": 100}
    use = {"model": "m", "parameters": parameters}
    if sent.get("prompt") == CODE.rstrip():  # The model is left to write the space.
        service.pieces = [" a + b"]
    with Client() as client:
        client.initialize("vscode", options=MEMORY | {"models": {"m": model}, "completion": use})
        uri = client.open(tmp_path / "a.py", CODE)
        assert generation(client, uri, **use) == "a + b"
        assert client.popup(uri)["items"][0]["label"] == "ai - a + b"
        assert generation(client, client.open(tmp_path / ".env", "KEY="), **use) == ""
    assert len(service.requests) == 2
    for seen in service.requests:
        assert (seen.path, {name: seen.body[name] for name in sent}) == (path or route, sent)
        assert "sk-inline" in str(seen.headers)
    assert client.shown() == []


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_link_called_lsp_ai_takes_its_flags_and_its_file(service, tmp_path, wrapped):
    (link := tmp_path / "lsp-ai").symlink_to(COMMAND)
    config = tmp_path / "lsp-ai.json"
    content = {"initializationOptions": api(service)} if wrapped else api(service)
    config.write_text(json.dumps(content), encoding="utf-8-sig")
    flags = ("--stdio", "--use-seperate-log-file", "--config", config)
    with Client(*flags, command=(link,)) as client:
        client.initialize(options={"completion": {"parameters": {"max_tokens": 5}}})
        assert client.popup(client.open(tmp_path / "a.py", CODE))["items"]
    assert (service.last.body["max_tokens"], len(service.last.body["messages"])) == (5, 2)


def test_a_displaced_request_gets_its_reply_and_costs_nothing(service, tmp_path):
    options = api(service)
    options["models"]["api"]["max_requests_per_second"] = 0.001
    with Client() as client:
        client.initialize(options=options)
        uri = client.open(tmp_path / "a.py", CODE)
        client.popup(uri)
        waiting = client.send("textDocument/completion", client.at(uri))
        client.send("textDocument/completion", client.at(uri))
        assert waiting.result(120)["items"] == []
    assert len(service.requests) == 1
