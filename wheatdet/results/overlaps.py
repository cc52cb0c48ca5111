"""Which counted pictures show the same ground. It follows from their stored features, so the
records of it only save working it out again."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product

from wheatdet.results.records import Compared, Counted, Overlap, PhotoId
from wheatdet.walks.registration import register


class Overlaps:
    def __init__(self) -> None:
        self.unsaved: list[Compared] = []
        self._records: list[Compared] = []
        self._of: dict[PhotoId, set[int]] = defaultdict(set)  # places among those

    def take(self, record: Compared) -> None:
        for photo in record.photos:
            self._of[photo].add(len(self._records))
        self._records.append(record)

    def forget(self, photo: PhotoId) -> None:
        """It was counted again."""
        self._of.pop(photo, None)

    def among(self, counts: Sequence[Counted]) -> list[Overlap]:
        """A photo that an earlier release counted has no features, and overlaps nothing."""
        own = {x.photo: x for x in counts if x.features or x.film}
        if len(own) < 2:
            return []
        if not (known := set.intersection(*(self._of[x] for x in own))):
            pairs = combinations(sorted(own), 2)
            found = [x for one, other in pairs for x in self._between(own[one], own[other])]
            self.unsaved.append(record := Compared(sorted(own), found))
            self.take(record)
            return found
        return [x for x in self._records[max(known)].overlaps if x.one in own and x.other in own]

    def _between(self, one: Counted, other: Counted) -> list[Overlap]:
        pair = one.photo, other.photo
        if known := self._of[one.photo] & self._of[other.photo]:
            return [x for x in self._records[max(known)].overlaps if (x.one, x.other) == pair]
        pictures, first = [*one.pictures, *other.pictures], len(one.pictures)
        links = register(
            [x.features.read() for x in pictures if x.features],
            lambda x: pictures[x].tally.detections.heads.boxes,
            product(range(first), range(first, len(pictures))),
        )
        return [Overlap(*pair, x.between(x.a, x.b - first)) for x in links]
