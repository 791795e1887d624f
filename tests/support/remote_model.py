"""A remote engine for tests that are not themselves asynchronous."""

import asyncio
from contextlib import contextmanager

from lsp_llm.config.settings import RemoteModel
from lsp_llm.engine.protocol import Anchor, Conversation, Generation, Message, Prediction
from lsp_llm.engine.remote.engine import RemoteEngine


def prediction(prefix, typed="", suffix="", max_tokens=16, **options):
    return Prediction(Anchor("shop", "a.py", prefix, suffix), typed, max_tokens, **options)


class Remote:
    def __init__(self, run, settings):
        self.run = run
        self.statuses = []
        self.engine = RemoteEngine("team", RemoteModel(**settings), self.statuses.append)

    async def guesses(self, request):
        return [guess async for guess in self.engine.predict(request)]

    def predict(self, *arguments, **options):
        return self.run(self.guesses(prediction(*arguments, **options)))

    def complete(self, *arguments, **options):
        return "".join(guess.text for guess in self.predict(*arguments, **options))

    def generate(self, prompt, on_text=None, **options):
        return self.run(self.engine.generate(Generation((prompt,), **options), on_text))

    def chat(self, *turns, on_text=None, **options):
        conversation = Conversation(tuple(Message(*turn) for turn in turns))
        return self.run(self.engine.generate(Generation(conversation, **options), on_text))


@contextmanager
def remote_model(provider, endpoint, **settings):
    with asyncio.Runner() as runner:
        defaults = {"provider": provider, "endpoint": endpoint, "model": "coder"}
        remote = Remote(runner.run, defaults | settings)
        try:
            yield remote
        finally:
            runner.run(remote.engine.close())
