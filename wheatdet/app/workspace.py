"""The results that the user has opened, and the jobs that are running on them."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wheatdet.app import trial, work
from wheatdet.app.recent import Recent
from wheatdet.app.views import Views
from wheatdet.app.worker import Worker
from wheatdet.errors import UserError
from wheatdet.jobs.counting.inspection import stamp_of
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.results import corrections
from wheatdet.results.count_results import PUBLISHED, CountResults
from wheatdet.results.log import MAIN
from wheatdet.results.migrations.opening import holds_count, is_earlier, open_log

_QUIET_SECONDS = 3  # after the last edit, the tables are rebuilt
_PUBLISHING = ("count", "update", "settings")  # jobs that write the tables themselves
_DEEPEST, _MOST_FOLDERS = 3, 3000  # of the search for earlier results


class OpenCount:
    def __init__(self, root: Path, chosen: set[Path]) -> None:
        self.root, self._chosen = root, chosen
        self.id = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        self.job: Worker | None = None
        self.rebuild: Worker | None = None
        self._views: tuple[object, Views] | None = None
        self._timer: threading.Timer | None = None
        self._opening, self._starting = threading.Lock(), threading.RLock()

    @property
    def views(self) -> Views:
        """Read again whenever a job has changed the count."""
        with self._opening:
            if not self._views or self._views[0] != stamp_of(self.root / MAIN):
                stamp, results = stamp_of(self.root / MAIN), CountResults.open(self.root)
                self._views = (stamp, Views(results, self._chosen))
                if not is_earlier(self.root) and not results.is_published:
                    self.rebuild_soon()
            return self._views[1]

    @property
    def has_results(self) -> bool:
        """The report is written last, so only a count without one needs reading."""
        if (self.root / "report.html").is_file() and holds_count(self.root):
            return True
        with suppress(UserError):
            return open_log(self.root).has_results
        return True  # opening it says what is wrong

    @property
    def changed_at(self) -> float:
        return (self.root / JOURNAL).stat().st_mtime if holds_count(self.root) else 0

    @property
    def is_busy(self) -> bool:
        return bool(self.job and self.job.is_running)

    @property
    def stamp(self) -> str:
        """It changes with any record or edit, and costs no reading."""
        return ascii([stamp_of(self.root / x) for x in (MAIN, corrections.NAME)])

    def start(self, job: Callable[..., Any], *arguments: Any) -> Worker:
        with self._starting:
            if self.is_busy:
                raise UserError("Another job is running on these results. Wait for it, or stop it.")
            self.job = Worker(job, *arguments)
            return self.job

    def rebuild_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(_QUIET_SECONDS, self._rebuild_quietly)
        self._timer.daemon = True
        self._timer.start()

    def rebuild_now(self) -> None:
        """Bring the tables up to the last edit."""
        with self._starting:
            if self.job and self.is_busy and self.job.status["kind"] in _PUBLISHING:
                raise UserError("These results are being updated. Download them when that ends.")
            if not self.has_results or (self.views.results.is_published and not self._touched()):
                return
            self.rebuild = Worker(work.tables, self.root)
            if error := self.rebuild.wait().get("error"):
                raise UserError(error)

    def close(self) -> None:
        if self.job:
            self.job.stop()
        if self._timer:
            self._rebuild_quietly()

    def _rebuild_quietly(self) -> None:
        with suppress(UserError, OSError):  # the page shows `rebuild`'s error
            self.rebuild_now()

    def _touched(self) -> bool:
        """Whether a spreadsheet has saved a table since they were written."""
        written = (self.root / PUBLISHED).stat().st_mtime_ns
        return any(x.stat().st_mtime_ns > written for x in trial.downloads(self.root).values())


class Workspace:
    def __init__(self, folder: Path | None) -> None:
        self.home = Path.home() / "wheatdet"  # for dropped photos, the sample, and new results
        self.folder = folder.resolve() if folder else None
        self.chosen = {self.home, *filter(None, [self.folder])}
        self.recent = Recent(self.home / "recent.json")
        self.counts: dict[str, OpenCount] = {}
        self.previews: set[Worker] = set()

    def open(self, root: Path) -> OpenCount:
        count = OpenCount(root.expanduser().resolve(), self.chosen)
        return self.counts.setdefault(count.id, count)

    def count(self, id: str) -> OpenCount:
        if id not in self.counts:
            self.earlier()
        if id not in self.counts:
            raise UserError("These results are not open. Open them from the start page.")
        return self.counts[id]

    def earlier(self) -> list[OpenCount]:
        """Newest first. Remembered ones are listed even if they are gone: a drive may be away."""
        known = self.recent.read()
        below = (y for x in (self.folder or Path.cwd(), self.home) for y in _results_below(x))
        found = dict.fromkeys(self.open(x) for x in (*below, *map(Path, known)))
        hidden = {x for x, listing in known.items() if listing.hidden}
        return sorted((x for x in found if str(x.root) not in hidden), key=lambda x: -x.changed_at)

    def run(self, job: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """A short job that belongs to no results."""
        self.previews.add(worker := Worker(job, *arguments))
        status = worker.wait()
        self.previews.discard(worker)
        return status

    def close(self) -> None:
        for worker in list(self.previews):
            worker.stop()
        for count in list(self.counts.values()):
            count.close()


def unused(path: Path) -> Path:
    names = (path.with_name(f"{path.name} {n}") if n > 1 else path for n in range(1, 10**6))
    return next(x for x in names if not x.exists())


def _results_below(top: Path) -> Iterator[Path]:
    folders = [(top, 0)]
    for number, (folder, depth) in enumerate(folders):
        if holds_count(folder):
            yield folder
        elif depth < _DEEPEST and number < _MOST_FOLDERS:
            with suppress(OSError), os.scandir(folder) as entries:
                inside = (
                    x for x in entries if x.is_dir(follow_symlinks=False) and x.name[0] != "."
                )
                folders += [(Path(x.path), depth + 1) for x in inside]
