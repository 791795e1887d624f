"""Learning from the history must not teach the model that lines go on."""

import asyncio
import json

import pytest

from harness.local_model import local_model
from lsp_llm.config.settings import Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.learning import history
from lsp_llm.learning.adapter_folder import ACTIVE
from lsp_llm.learning.history import Batch, Entry
from lsp_llm.learning.retrain import TrainingParameters, retrain

HEAD = "func main() {\n\tfmt.Println(1)\n\tfmt.Println(2)\n"
ENTRIES = [
    Entry(HEAD, "\tfmt.Println(3)"),
    Entry(HEAD, "\tif len(names) > 0 {"),
    Entry("def area(width, height):\n", "    print(width)"),
    Entry("import math\n\n\n", "def perimeter(width, height):"),
]


async def learn_history(path):
    settings = {"completion": {"model": "m"}, "models": {"m": {"source": str(path), "threads": 1}}}
    engines = Engines(Settings.model_validate(settings), lambda *_: None)
    engine = engines.for_role("completion")
    await retrain(engine, None, TrainingParameters(force=True), lambda _: None)
    folder = await engine.adapter_folder()
    await engines.close()
    return json.loads((folder / ACTIVE).read_bytes())


# Granite joins a line break to the bracket before it, and SmolLM2 to the indentation after it.
@pytest.mark.parametrize(
    ("model", "line_ends"),
    [("granite_path", [b")\n", b" {\n", b"):\n"]), ("model_path", [b"\n\t", b"\n   "])],
)
def test_the_tokens_that_end_a_line_are_not_lowered(request, model, line_ends):
    path = request.getfixturevalue(model)
    history.store(Batch(added={str(n): entry for n, entry in enumerate(ENTRIES)}))
    adapter = asyncio.run(learn_history(path))
    with local_model(path, n_ctx=64) as loaded:
        pieces = loaded.vocabulary.pieces
    biases = {piece: adapter["bias"][pieces.index(piece)] for piece in line_ends}
    # One example that ends before such a token lowers it by up to 0.05.
    assert min(biases.values()) > -0.02, biases
    assert all(b"\n" in pieces[tokens[-1]] for _, tokens in adapter["phrases"])
    assert list(history.entries().values()) == ENTRIES
