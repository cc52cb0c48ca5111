"""Running work on threads with a progress bar, and sharing it between torchrun's processes."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

from tqdm import tqdm

from wheatdet.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

progress_listeners: list[Callable[[str, int, int], None]] = []  # the title, done and total


def thread_map(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int, title: str
) -> Iterator[Result]:
    """Results in order. Few are in flight at once, so memory does not grow with `items`."""
    pending: deque[Future[Result]] = deque()
    # A log file gets a line now and then, not a flicker.
    pace = 0.2 if sys.stderr.isatty() else 30
    bar = tqdm(desc=title, total=len(items), delay=min(pace, 2), mininterval=pace, smoothing=0.05)
    pool = ThreadPoolExecutor(workers)
    try:
        for position, item in enumerate(items, 1):
            pending.append(pool.submit(work, item))
            while pending and (len(pending) > 2 * workers or position == len(items)):
                yield pending.popleft().result()
                bar.update()
                for listener in progress_listeners:
                    listener(title, position - len(pending), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
        bar.close()


class ProcessGroup:
    """This process's place among those that torchrun started; alone, rank 0 of 1."""

    def __init__(self) -> None:
        launched = "TORCHELASTIC_RUN_ID" in os.environ
        self.rank = int(os.environ["RANK"]) if launched else 0
        self.size = int(os.environ["WORLD_SIZE"]) if launched else 1
        if self.size > 1:
            import torch.distributed

            torch.distributed.init_process_group("gloo", timeout=timedelta(days=30))

    def run_on_rank_zero(self, action: Callable[[], object]) -> None:
        """The others wait for it, and fail as it does."""
        if self.size == 1:
            action()
            return
        import torch.distributed

        failure = [""]
        if self.rank == 0:
            try:
                action()
            except (UserError, OSError) as error:
                failure = [str(error)]
        torch.distributed.broadcast_object_list(failure)
        if failure[0]:
            raise UserError(failure[0])

    def wait(self) -> None:
        if self.size > 1:
            import torch.distributed

            torch.distributed.barrier()

    def close(self) -> None:
        """Wait until every process has done its share."""
        if self.size > 1:
            import torch.distributed

            self.wait()
            torch.distributed.destroy_process_group()
