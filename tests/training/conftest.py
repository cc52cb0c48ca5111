import signal

import pytest

from tests.helpers import TINY, write_dataset


@pytest.fixture(scope="session")
def small_set(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("small"), heads=(3, 2, 0), train=12, val=3)


@pytest.fixture
def tiny(small_set, tmp_path):
    """The overrides of a run with six steps in an epoch."""
    return [*TINY, f"data.root={small_set}", f"run_dir={tmp_path / 'run'}"]


@pytest.fixture(autouse=True)
def leave_the_process_as_it_was(monkeypatch):
    monkeypatch.setenv("WHEATDET_PLUGINS", "")
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
