"""Corners that a person changed in the results' own `quadrats.csv`. They become edits."""

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.outputs import ledger
from wheatdet.results.corrections import Step
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.log import Log
from wheatdet.results.targets import target_of
from wheatdet.trials.quadrat_files import read_quadrats
from wheatdet.trials.rows import ImageRow

QUADRATS = "quadrats.csv"
_SAME = 0.06  # pixels; the table has one decimal


class EditedQuadrats:
    def __init__(self, log: Log) -> None:
        """Reading changes nothing. `names` holds the table's, if it may now be set aside."""
        self.names: list[str] = []
        self._moved: dict[Subject, Quadrat] = {}
        path, marks = (
            log.root / QUADRATS,
            ledger.read_ledgers(log.root).get("count", {}).get(QUADRATS),
        )
        if not (marks and log.has_results and path.is_file()) or ledger.fingerprint(path) in marks:
            return
        self.names, self._results = [QUADRATS], CountResults(log)
        shown = self._results.summary().by_subject.items()
        rows = {
            (y.path.as_posix(), x.entry.seen.page): (x, y)
            for x, y in shown
            if x.tally and isinstance(y, ImageRow)
        }
        is_current = self._results.is_published
        for place, quadrat in read_quadrats(path, list({x: None for x, _ in rows})).items():
            if place in rows:
                subject, row = rows[place]
                # A table that is behind the page has frames that were right when it was written.
                known = [row.quadrat, *([] if is_current else self._earlier(subject))]
                if not any(x and np.allclose(x.corners, quadrat.corners, 0, _SAME) for x in known):
                    self._moved[subject] = quadrat

    def take_in(self) -> None:
        for subject, quadrat in self._moved.items():
            steps = [Step("corner", x) for x in quadrat.corners]
            self._results.corrections.add(target_of(self._results.library, subject), steps)

    def _earlier(self, subject: Subject) -> list[Quadrat | None]:
        edits = (x for x in self._results.edits().get(subject, []) if x.action == "corner")
        placed = (Quadrat.of_user(np.array([y.box for y in x.steps[:4]])) for x in edits)
        count = subject.entry.count
        return [*((count.quadrat, count.own_quadrat) if count else ()), *placed]
