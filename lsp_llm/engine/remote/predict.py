"""Asking a service what the user will type next."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from lsp_llm.decoding.text import StopFilter
from lsp_llm.engine.fim import commented
from lsp_llm.engine.protocol import Guess, Prediction, Sampling
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.engine.remote import faults, healing, prompts
from lsp_llm.engine.remote.connection import ServiceConnection, ServiceProfile
from lsp_llm.engine.remote.faults import ServiceError
from lsp_llm.engine.remote.service import MOST_STOPS, Mode, Piece, Query, Reception

BRANCH_TEMPERATURE = 0.8
_THINKING_REMEDY = (
    "Complete with a model that need not think, or give this one more with "
    "extra_body = { max_tokens = 4096 }."
)


async def predict(
    connection: ServiceConnection, profile: ServiceProfile, request: Prediction
) -> AsyncGenerator[Guess, None]:
    """Guesses at the next text, from a remote service.

    Tries the modes in turn, and keeps the first that the service takes.
    """
    modes = profile.untried
    while modes:
        mode = modes.pop(0)
        stream = (
            _through_chat(connection, request)
            if mode == "chat"
            else _streamed(connection, profile, request, mode)
        )
        overall = 1.0
        try:
            async with aclosing(stream) as guesses:
                async for guess in guesses:
                    profile.settle(mode)
                    yield guess
                    overall *= guess.probability
                    if not guess.text or overall < request.min_probability:
                        break
            return
        except ServiceError as fault:
            refused: tuple[Mode, ...] = (mode, "raw") if fault.wraps_prompts else (mode,)
            modes = [each for each in modes if each not in refused]
            if not (fault.is_refusal and profile.refuse(*refused) and modes):
                raise


async def read_ahead(
    connection: ServiceConnection, profile: ServiceProfile, request: Prediction
) -> None:
    """Fills the service's prompt cache."""
    if profile.modes == ("raw",):
        query = _query(profile, request, "raw").only_reading()
        with connection.watched():
            async for _ in connection.pieces_in_own_slot(query, Reception()):
                pass


def _sampling(request: Prediction) -> Sampling:
    """A service cannot be made to take its second choice, so a branch is left to chance."""
    return Sampling(BRANCH_TEMPERATURE, seed=request.branch) if request.branch else Sampling()


def _query(profile: ServiceProfile, request: Prediction, mode: Mode) -> Query:
    anchor, typed = request.anchor, request.typed
    query = Query(
        min(request.max_tokens, profile.info.n_ctx // 4),
        sampling=_sampling(request),
        probabilities=profile.abilities.rivals.get(mode, 1),
    )
    if mode == "suffix":
        prompt, suffix = map(prompts.defused, (commented(anchor) + typed, anchor.suffix))
        # With an empty suffix, a service that has no FIM would not refuse, and might chat.
        return replace(query, prompt=prompt, suffix=suffix or "\n")
    prompt = prompts.spelled(profile.layout.arrange(anchor, typed))
    controls = profile.layout.controls
    # A stop string makes a service hold text back: vLLM, as much as the longest one has.
    stop = () if profile.abilities.reports_controls else controls[-MOST_STOPS:]
    return replace(query, prompt=prompt or "\n", stop=stop, has_controls=bool(controls))


async def _streamed(
    connection: ServiceConnection, profile: ServiceProfile, request: Prediction, mode: Mode
) -> AsyncGenerator[Guess, None]:
    """A service that does not agree with the last word gets a second request, which has it."""
    query = _query(profile, request, mode)
    word = _word_to_heal(profile, request, query) if mode in profile.abilities.rivals else ""
    # A branch is to differ from what is known, and only a real answer may end an outage.
    is_anew = request.branch or connection.status.state == "error"
    known = healing.KnownPieces() if is_anew else profile.known_pieces
    healed = replace(query, prompt=query.prompt.removesuffix(word), start=word)
    for as_typed in (False, True):
        if as_typed and request.automatic:
            await connection.pace.next_turn()
        owed, outcome = word, Reception()
        stream = _pieces(connection, profile, known, healed, outcome, as_typed=as_typed)
        async with aclosing(stream) as pieces:
            async for piece in pieces:
                guess: Guess | None = Guess(piece.text, piece.probability)
                if owed:
                    if (step := healing.past(owed, piece)) is None:
                        break
                    owed, guess = step
                if guess and guess.text != prompts.BREAK:
                    yield replace(guess, text=guess.text.replace(prompts.BREAK, ""))
        if not owed:
            if not outcome.hit_limit:
                yield Guess("", outcome.end_probability)
            return


async def _pieces(
    connection: ServiceConnection,
    profile: ServiceProfile,
    known: healing.KnownPieces,
    query: Query,
    outcome: Reception,
    *,
    as_typed: bool,
) -> AsyncGenerator[Piece, None]:
    """First those that are known to write `query.start`. With `as_typed`, its rest is not asked."""
    prompt, owed = query.prompt, query.start
    for piece in known.agreeing(prompt, query.suffix, owed):
        prompt, owed = prompt + piece.text, owed[len(piece.text) :]
        yield piece
    if as_typed and owed:
        yield Piece(owed)
        prompt, owed = prompt + owed, ""
    stream = connection.pieces_in_own_slot(replace(query, prompt=prompt, start=owed), outcome)
    if profile.abilities.reports_controls == "as text":
        stream = _until_a_control(stream, profile.layout.controls)
    async with aclosing(stream) as pieces:
        async for piece in pieces:
            known.note(prompt, query.suffix, piece)
            prompt += piece.text
            yield piece


async def _until_a_control(
    stream: AsyncGenerator[Piece, None], controls: tuple[str, ...]
) -> AsyncGenerator[Piece, None]:
    """Any control token ends a prediction, as it does locally. It becomes a piece with no text.

    A model that lacks the layout's tokens spells them out in several pieces.
    """
    stops, unsaid = StopFilter(controls), 1.0
    async with aclosing(stream) as pieces:
        async for piece in pieces:
            is_end = piece.text in controls or prompts.is_control(piece.text)
            if not is_end:
                unsaid *= piece.probability
            if text := stops.flush() if is_end else stops.feed(piece.text):
                yield piece if text == piece.text else Piece(text, unsaid)
                unsaid = 1.0
            if is_end or stops.stopped:
                yield replace(piece, text="")
                return
    if text := stops.flush():
        yield Piece(text, unsaid)


def _word_to_heal(profile: ServiceProfile, request: Prediction, query: Query) -> str:
    before = query.prompt
    if query.suffix is None:
        before = prompts.text_of(profile.layout.arrange(request.anchor, request.typed)[-1])
    joins = profile.abilities.joins_punctuation
    word = healing.last_word(before, joins_punctuation=joins)
    return word if query.prompt.endswith(word) and query.prompt != word else ""


async def _through_chat(
    connection: ServiceConnection, request: Prediction
) -> AsyncGenerator[Guess, None]:
    """One guess, since only the whole answer shows whether it is wrapped in a fence."""
    messages = prompts.asking_for_completion(request.anchor, request.typed)
    query = Query(request.max_tokens, messages=messages, sampling=_sampling(request))
    while True:
        outcome, hurried = Reception(), connection.thinks
        pieces = connection.pieces(replace(query, hurried=hurried), outcome)
        answer = "".join([piece.text async for piece in pieces])
        if not outcome.hit_limit or without_thinking(answer).strip():
            break
        if not connection.find_way_to_hurry(was_hurried=hurried):
            raise faults.only_thought(connection.place, _THINKING_REMEDY)
    if text := prompts.unfenced(answer).replace(prompts.BREAK, ""):
        yield Guess(text, 1.0)
    if not outcome.hit_limit:
        yield Guess("", 1.0)
