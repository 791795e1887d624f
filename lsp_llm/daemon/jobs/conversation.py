"""A conversation as tokens: its template, the turns that fit, and the answers as they were written.

Only the template may write control tokens. Where a message spells one, a seam goes into the
spelling, and the text on each side of a seam is tokenized apart.
"""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from lsp_llm.daemon.job import Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.daemon.llama.native import Weights
from lsp_llm.daemon.templates.choice import Template, choose_template
from lsp_llm.daemon.templates.isolation import Renderer
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.engine.protocol import Message
from lsp_llm.engine.reasoning import MARKS, THINKING, open_thinking
from lsp_llm.errors import RequestError

SEAM = "\ufdd0"
"""A noncharacter, which Unicode reserves for a program's own use."""
REMEMBERED_ANSWERS = 16
MAX_CHARACTERS_PER_TOKEN = 32
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class ChatPrompt:
    """A conversation as the model reads it, and how many old messages did not fit."""

    text: str
    tokens: Tokens
    stop: tuple[str, ...]
    dropped_messages: int = 0


_renderer = Renderer()
_answers: WeakKeyDictionary[Weights, deque[tuple[ChatPrompt, list[int]]]] = WeakKeyDictionary()


def encode_conversation(model: Model, messages: Sequence[Message]) -> Tokens:
    """The whole prompt, up to where the assistant starts or goes on."""
    steps = _render(model, _template(model), messages)
    try:
        while True:
            next(steps)
    except StopIteration as rendered:
        return _encode(model, rendered.value)


def fit_conversation(model: Model, messages: Sequence[Message], room: int) -> Steps[ChatPrompt]:
    """Drops old turns to fit `room` tokens. The last question stays even if it does not fit."""
    template = _template(model)
    stop = tuple(text for text in template.stop if text not in model.vocabulary.specials)
    most_characters = MAX_CHARACTERS_PER_TOKEN * model.n_ctx
    prompt = None
    for cut in _cuts(messages, model.n_ctx):
        kept = [m for index, m in enumerate(messages) if index >= cut or m.role == "system"]
        if sum(len(message.content) for message in kept) > most_characters:
            continue
        text = yield from _render(model, template, kept)
        tokens = _as_written(model, text, kept) or _encode(model, text)
        prompt = ChatPrompt(text, tokens, stop, len(messages) - len(kept))
        if len(tokens) <= room:
            break
        yield None
    if prompt is None:
        raise RequestError(
            f"The message has over {most_characters:,} characters, far more than n_ctx "
            f"{model.n_ctx} holds. Shorten it or raise n_ctx."
        )
    return prompt


def remember_answer(model: Model, prompt: ChatPrompt, answer: list[int]) -> None:
    """`answer` may still grow, so that one which is stopped half way is remembered too."""
    answers = _answers.setdefault(model.weights, deque(maxlen=REMEMBERED_ANSWERS))
    answers.appendleft((prompt, answer))


def _template(model: Model) -> Template:
    return choose_template(model.settings.chat_template, model.weights.chat_template())


def _cuts(messages: Sequence[Message], stride: int) -> list[int]:
    """Where the conversation may start: at questions about `stride` characters apart.

    Each new start makes the model read everything again, so one start must serve several turns.
    """
    cuts, since_cut = [0], 0
    questions = [index for index, message in enumerate(messages) if message.role == "user"]
    for index, message in enumerate(messages):
        if message.role == "user" and (since_cut >= stride or index == questions[-1]):
            cuts, since_cut = [*cuts, index], 0
        since_cut += len(message.content)
    return cuts


def _render(model: Model, template: Template, messages: Sequence[Message]) -> Steps[str]:
    specials = [
        spelling
        for spelling, is_control in model.vocabulary.specials.items()
        # Other added tokens are ordinary text, such as HTML tags and runs of spaces.
        if is_control or (spelling.strip() and spelling in template.source)
    ]
    turns = [_with_seams(message, specials) for message in messages]
    begun = turns[-1].content if turns[-1].role == "assistant" else ""
    if turns[-1].role == "assistant" and (not begun or begun.startswith(tuple(THINKING))):
        turns.pop()  # The answer itself has not begun.
    weights = model.weights
    bos, eos = (weights.spelling(t) if t >= 0 else "" for t in (weights.bos, weights.eos))
    rendering = _renderer.submit(template.source, turns, bos, eos)
    while not wait([rendering], _POLL_SECONDS).done:
        yield None
    text = rendering.result()
    if not begun:
        return text
    if opener := open_thinking(text):
        if begun.startswith(opener):
            return text.rpartition(opener)[0] + begun
        text += THINKING[opener] + "\n\n"
    return text + begun


def _with_seams(message: Message, specials: Sequence[str]) -> Message:
    content = message.content.replace(SEAM, "\ufffd")
    for spelling in specials:
        # Templates look for these in the assistant's turns, to leave old thinking out.
        if spelling in content and not (message.role == "assistant" and spelling in MARKS):
            content = content.replace(spelling, spelling[0] + SEAM + spelling[1:])
    return replace(message, content=content)


def _encode(model: Model, text: str) -> Tokens:
    first, _, rest = text.partition(SEAM)
    vocabulary = model.vocabulary
    return vocabulary.with_bos(vocabulary.parse(first) + _encode_rest(model, rest))


def _encode_rest(model: Model, text: str) -> Tokens:
    parts = filter(None, text.split(SEAM))
    return tuple(token for part in parts for token in model.vocabulary.parse(part, glued=True))


def _as_written(model: Model, text: str, messages: Sequence[Message]) -> Tokens | None:
    """The prompt with the very tokens that the model wrote, since those are in its cache.

    The tokenizer may split the same text differently, and all from there on would be read again.
    """
    answers = [message.content.strip() for message in messages if message.role == "assistant"]
    if not answers:
        return None
    for earlier, written in _answers.get(model.weights, ()):
        if not text.startswith(earlier.text):
            continue
        rest = text.removeprefix(earlier.text).encode(errors="replace")
        count = length = 0
        for piece in (model.vocabulary.pieces[token] for token in written):
            if not piece or not rest.startswith(piece, length):
                break
            count, length = count + 1, length + len(piece)
        try:
            shared, new = rest[:length].decode().strip(), rest[length:].decode()
        except UnicodeDecodeError:
            continue
        # Anything less than a whole answer could end in the middle of a word.
        if shared and any(answer.endswith(shared) for answer in answers):
            return earlier.tokens + tuple(written[:count]) + _encode_rest(model, new)
    return None
