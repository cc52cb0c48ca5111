"""A job in a process of its own, so that it can be stopped and the page stays quick."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from multiprocessing.connection import Connection
from typing import Any

from wheatdet.app import wording
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import progress_listeners


class FieldError(UserError):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def about(field: str) -> Iterator[None]:
    """What goes wrong inside is shown beside this field of the form."""
    try:
        yield
    except FieldError:
        raise
    except Exception as error:
        if message := wording.refusal(error):
            raise FieldError(message, field) from error
        raise


class Worker:
    def __init__(self, work: Callable[..., Any], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        self.status: dict[str, Any] = {"kind": work.__name__, "state": "running"}
        self._process = context.Process(target=_run, args=(sender, work, arguments))
        self._process.start()
        sender.close()
        self._listener = threading.Thread(target=self._listen, args=(receiver,), daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    def wait(self) -> dict[str, Any]:
        self._listener.join()
        return self.status

    def stop(self) -> None:
        """A kill loses nothing: each job records its work as it goes."""
        if self.is_running:
            self.status = self.status | {"stopping": True}
            self._process.kill()
        self.wait()

    def _listen(self, receiver: Connection) -> None:
        end = None
        with suppress(EOFError, OSError), receiver:
            while "state" not in (message := receiver.recv()):
                self.status = self.status | message
            end = message
        self._process.join()
        lost = {
            "state": "failed",
            "error": "The job ended suddenly. Is the computer short of memory?",
        }
        self.status = self.status | (
            end or ({"state": "stopped"} if "stopping" in self.status else lost)
        )


def _run(sender: Connection, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides what Ctrl-C stops
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    began: dict[str, tuple[float, int]] = {}

    def report(title: str, done: int, total: int) -> None:
        then, first = began.setdefault(title, (time.monotonic(), done))
        left = (time.monotonic() - then) * (total - done) / (done - first) if done > first else None
        sender.send({"title": title, "done": done, "total": total, "seconds": left})

    progress_listeners.append(report)
    try:
        with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):  # noqa: PTH123
            sender.send({"state": "done", "result": work(*arguments)})
    except Exception as error:
        if not (message := wording.refusal(error)):
            traceback.print_exc()
        message = message or f"This is a fault in wheatdet: {error!r}"
        sender.send({"state": "failed", "error": message, "field": getattr(error, "field", None)})


def _end_with_the_server() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
