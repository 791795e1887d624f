"""Which template a model uses: the user's, its own, or a plain one."""

import os
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.errors import ModelError
from lsp_llm.text.encoding import decode_text

MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Template:
    """A chat template, and the texts that end an answer."""

    source: str
    stop: tuple[str, ...] = ()
    """What ends a turn, for a model that has no token for it."""


def _turns(turn: str, header: str, start: str = "") -> str:
    """A template from two Jinja expressions: for a message `m`, and for the answer's header."""
    return (
        start + "{% for m in messages %}{{ " + turn + " }}{% endfor %}"
        "{% if add_generation_prompt %}{{ " + header + " }}{% endif %}"
    )


_BOS = "{{ bos_token }}"
_NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}"

NAMED = {
    "plain": Template(
        _turns(r"m.role | capitalize ~ ': ' ~ m.content | trim ~ '\n'", "'Assistant:'"),
        stop=("\nUser:", "\nSystem:", "\nAssistant:"),
    ),
    "chatml": Template(
        _turns(
            r"'<|im_start|>' ~ m.role ~ '\n' ~ m.content ~ '<|im_end|>\n'",
            r"'<|im_start|>assistant\n'",
        ),
        stop=("<|im_end|>", "<|im_start|>"),
    ),
    "llama3": Template(
        _turns(
            r"'<|start_header_id|>' ~ m.role ~ '<|end_header_id|>\n\n' ~ m.content | trim"
            " ~ '<|eot_id|>'",
            r"'<|start_header_id|>assistant<|end_header_id|>\n\n'",
            _BOS,
        ),
        stop=("<|eot_id|>",),
    ),
    "gemma": Template(
        _turns(
            r"'<start_of_turn>' ~ m.role | replace('assistant', 'model') ~ '\n' ~ m.content | trim"
            r" ~ '<end_of_turn>\n'",
            r"'<start_of_turn>model\n'",
            _NO_SYSTEM + _BOS,
        ),
        stop=("<end_of_turn>",),
    ),
    "phi3": Template(
        _turns(r"'<|' ~ m.role ~ '|>\n' ~ m.content ~ '<|end|>\n'", r"'<|assistant|>\n'"),
        stop=("<|end|>",),
    ),
    "mistral": Template(
        _turns(
            "'[INST]' ~ m.content ~ '[/INST]' if m.role == 'user' else m.content ~ eos_token",
            "''",
            _NO_SYSTEM + _BOS,
        ),
        stop=("[INST]",),
    ),
}


def choose_template(setting: str | None, own: str | None) -> Template:
    """`own` is the one in the model's metadata. Either may be a name."""
    chosen = setting or own or "plain"
    if chosen.lower() in NAMED:
        return NAMED[chosen.lower()]
    if not setting or "{{" in setting or "{%" in setting:
        return Template(chosen)
    try:
        with Path(os.path.expanduser(setting)).open("rb") as file:  # noqa: PTH111
            return Template(decode_text(file.read(MAX_FILE_BYTES)))
    except (OSError, ValueError):
        raise ModelError(
            f"chat_template {setting!r} is neither a Jinja template, a readable file nor a name. "
            f"The names are {', '.join(NAMED)}."
        ) from None
