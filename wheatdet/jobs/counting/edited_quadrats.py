"""Corners that a person changed in the results' own `quadrats.csv`. They become edits."""

from collections import defaultdict

import numpy as np

from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.errors import UserError
from wheatdet.outputs import ledger
from wheatdet.results.corrections import Step
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.log import Log
from wheatdet.results.targets import target_of
from wheatdet.trials.quadrat_files import read_corners
from wheatdet.trials.rows import ImageRow

QUADRATS = "quadrats.csv"
_SAME = 0.06  # pixels; the table has one decimal


class EditedQuadrats:
    def __init__(self, log: Log) -> None:
        """Reading changes nothing. `names` holds the table's, if it may now be set aside."""
        self.names: list[str] = []
        self._moved: dict[Subject, Quadrat] = {}
        path = log.root / QUADRATS
        marks = ledger.read_ledgers(log.root).get("count", {}).get(QUADRATS)
        if not (marks and log.has_results and path.is_file()) or ledger.fingerprint(path) in marks:
            return
        self.names, self._results = [QUADRATS], CountResults(log)
        shown = defaultdict(list)
        typed: dict[str, list[Quadrat]] = defaultdict(list)
        for subject, row in self._results.summary().by_subject.items():
            if subject.tally and isinstance(row, ImageRow):
                shown[row.name].append((subject, row.quadrat))
        for name, _, quadrat in read_corners(path):
            typed[name.removeprefix("./")] += [quadrat] if quadrat else []
        for name, own in typed.items():
            if name not in shown:
                raise UserError(f"{path} has corners of {name}, which is not among the results.")
            self._pair(shown[name], own)

    def _pair(self, photos: list[tuple[Subject, Quadrat | None]], typed: list[Quadrat]) -> None:
        """Of one name. Unchanged rows find their photos, and the others go in the table's order."""
        is_current, left = self._results.is_published, []
        for subject, quadrat in sorted(photos, key=lambda x: x[1] is None):
            # A table that is behind the page has frames that were right when it was written.
            known = [x for x in (quadrat, *([] if is_current else self._earlier(subject))) if x]
            same = [
                x for x in typed if any(np.allclose(x.corners, y.corners, 0, _SAME) for y in known)
            ]
            if same:
                typed.remove(same[0])
            else:
                left.append(subject)
        self._moved |= zip(left, typed, strict=False)

    def take_in(self) -> None:
        for subject, quadrat in self._moved.items():
            steps = [Step("corner", x) for x in quadrat.corners]
            self._results.corrections.add(target_of(self._results.library, subject), steps)

    def _earlier(self, subject: Subject) -> list[Quadrat | None]:
        edits = (x for x in self._results.edits().get(subject, []) if x.action == "corner")
        placed = (Quadrat.of_user(np.array([y.box for y in x.steps[:4]])) for x in edits)
        count = subject.entry.count
        return [*((count.quadrat, count.own_quadrat) if count else ()), *placed]
