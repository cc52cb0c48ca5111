import signal

import pytest

from tests.helpers import TINY, TINY_MODEL, finish, start, write_dataset


@pytest.fixture(scope="session")
def small_set(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("small"), heads=(3, 2, 0), train=12, val=3)


@pytest.fixture
def tiny(small_set, tmp_path):
    """The overrides of a run with six steps in an epoch."""
    return [*TINY, f"data.root={small_set}", f"run_dir={tmp_path / 'run'}"]


@pytest.fixture
def tiny_run(tiny):
    """The same without a model, for runs with `init=`."""
    return [x for x in tiny if x not in TINY_MODEL]


@pytest.fixture(autouse=True)
def leave_the_process_as_it_was(monkeypatch):
    monkeypatch.setenv("WHEATDET_PLUGINS", "")
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture(scope="session")
def finished_run(small_set, tmp_path_factory):
    run = tmp_path_factory.mktemp("finished") / "run"
    finish(start("train", *TINY, f"data.root={small_set}", f"run_dir={run}", "epochs=1"))
    return run
