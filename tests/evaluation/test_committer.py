from lsp_llm.evaluation.commits import Commit
from lsp_llm.evaluation.committer import Committer
from lsp_llm.evaluation.proposed_edit import ProposedEdit
from lsp_llm.evaluation.tally import Offers
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

BEFORE = {"a": "def load(x): ...\n", "b": "rows = load(1)\n"}
AFTER = {"a": "def read_all(x): ...\n", "b": "rows = read_all(1)\n"}
RENAME = ProposedEdit("b", Edit(7, "load", "read_all"))


class ScriptedDesk:
    """Shows ghost text by what has been typed at a place, and next edits in turn."""

    def __init__(self, texts, ghost_text, next_edits):
        self.texts, self._ghost_text, self._next_edits = dict(texts), ghost_text, iter(next_edits)

    def make(self, path, edit):
        assert edit.span.of(self.texts[path]) == edit.old
        self.texts[path] = edit.applied_to(self.texts[path])
        self._path, self._cursor = path, edit.new_end

    def look(self, filling, after_pause):
        return self._ghost_text.get(filling.typed, "")

    def pause(self, filling):
        self.make(self._path, Edit(self._cursor, "", filling.typed))
        return self.look(filling, True)

    def next_edit(self):
        return next(self._next_edits, None)


def made(ghost_text=None, next_edits=(), after=AFTER, left_out=frozenset()):
    desk = ScriptedDesk(BEFORE, ghost_text or {}, next_edits)
    tally = Committer(Commit("", BEFORE, after, left_out), desk).make_commit()
    assert desk.texts == after
    return tally


def test_silence_saves_nothing_and_is_never_wrong():
    tally = made()
    assert (tally.by_hand, tally.saved, tally.wrong_per_100_keys) == (26, 0, 0)


def test_right_ghost_text_is_taken():
    tally = made({"r": "ead_all"})
    assert (tally.keys, tally.ghost_text) == (18, Offers(shown=2, wrong=0, taken=2))


def test_what_was_deleted_and_what_follows_a_finished_place_are_wrong():
    tally = made({"": "load", "read_all": "_rows"})
    assert (tally.saved, tally.ghost_text) == (0, Offers(shown=4, wrong=4, taken=0))
    assert tally.wrong_per_100_keys == 400 / 26


def test_an_offer_that_outlasts_its_place_counts_once():
    assert made({"read_al": "l_rows", "read_all": "_rows"}).ghost_text.wrong == 2


def test_a_right_next_edit_costs_three_keys_and_one_more_behind_ghost_text():
    tally = made(next_edits=[RENAME])
    assert (tally.keys, tally.next_edits) == (16, Offers(shown=1, wrong=0, taken=1))
    assert made({"read_all": "s"}, [RENAME]).keys == 17


def test_a_wrong_next_edit_is_left():
    wrong = [ProposedEdit("b", Edit(0, "rows", "read_all")), RENAME._replace(path="unchanged")]
    tally = made(next_edits=wrong)
    assert (tally.saved, tally.next_edits) == (0, Offers(shown=2, wrong=2, taken=0))


def test_an_edit_in_a_file_that_is_not_replayed_does_not_count():
    assert made(next_edits=[RENAME._replace(path="c")], left_out={"c"}).next_edits == Offers()


def test_a_placeholder_is_typed_over():
    after = {"a": "def load(x, size): ...\n", "b": "rows = load(1, 20)\n"}
    tally = made(next_edits=[ProposedEdit("b", Edit(13, "", ", size"), Span(2, 6))], after=after)
    assert (tally.by_hand, tally.keys, tally.next_edits.taken) == (18, 15, 1)
