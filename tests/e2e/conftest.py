import pytest

from tests.support.scripted_chat import Session


@pytest.fixture(scope="module")
def shared_session(tmp_path_factory):
    """One server with a scripted chat model, for all the tests of a file."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp("home")))
        script = tmp_path_factory.mktemp("script") / "script.json"
        with Session(tmp_path_factory.mktemp("project"), script=script) as session:
            yield session
