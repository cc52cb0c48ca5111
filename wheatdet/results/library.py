"""The records, gathered: one entry for each picture at a place, however it came there."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.errors import UserError
from wheatdet.results import records as stored
from wheatdet.results.options import Options
from wheatdet.results.overlaps import Overlaps
from wheatdet.results.records import Counted, PhotoId, Place, Seen, Tally
from wheatdet.trials.clues import Clues
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.listed import listed_scale
from wheatdet.trials.matching import Match, Matcher, dated


@dataclass(eq=False)
class Entry:
    sightings: list[Seen]  # the newest first
    arrival: int  # how many counts had finished when it came
    date: str = ""  # that the user gave
    gone: bool = False
    successors: list["Entry"] = field(default_factory=list)  # that have taken its place since
    count: Counted | None = None
    failure: stored.Failed | None = None
    history: list[Clues] = field(default_factory=list)

    @property
    def seen(self) -> Seen:
        return self.sightings[0]


class Subject(NamedTuple):
    """What a person can look at: a photo, a mosaic or one of its plots, a video or a frame."""

    entry: Entry
    region: int | None = None
    frame: int | None = None

    @property
    def path(self) -> Path:
        return Path(self.entry.seen.name)

    @property
    def time(self) -> int | None:
        """A frame's, in milliseconds."""
        film = self.entry.count and self.entry.count.film
        return film.frames[self.frame].time if film and self.frame is not None else None

    @property
    def moment(self) -> str:
        return "" if self.time is None else f"t={self.time / 1000:.3f}"

    @property
    def name(self) -> str:
        return self.entry.seen.name + (self.moment and f"#{self.moment}")

    @property
    def key(self) -> str:
        """A hash, so it sorts at random. It changes with the pixels, so a browser may keep them."""
        first, region = self.entry.sightings[-1], self.region
        mosaic = self.entry.count and self.entry.count.mosaic
        outline = mosaic.regions[region].outline if mosaic and region is not None else ()
        own = ascii((first.place, first.photo, self.entry.arrival, region, outline)) + self.moment
        return hashlib.md5(own.encode(), usedforsecurity=False).hexdigest()[:14]

    @property
    def counted(self) -> Counted | None:
        """None for a video, whose heads are its frames'."""
        if (count := self.entry.count) and count.film:
            return None if self.frame is None else count.film.frames[self.frame].count
        return count

    @property
    def tally(self) -> Tally | None:
        if not (count := self.counted):
            return None
        if self.region is None or not count.mosaic:
            return count.tally
        return count.mosaic.regions[self.region].tally


class Library:
    def __init__(self, records: Sequence[stored.Record]) -> None:
        calls = [x for x in records if isinstance(x, stored.Call)]
        self.call = calls[-1] if calls else None
        self.settings = stored.Settings(Options())
        self.layout_read: stored.LayoutRead | None = None
        self.kept_plots: list[stored.KeptPlot] = []
        self.counts: dict[PhotoId, Counted] = {}
        self.tiles: dict[tuple[PhotoId, tuple[int, int]], stored.TileCounted] = {}
        self.twins: dict[PhotoId, stored.Twin] = {}
        self.codes: dict[PhotoId, list[str]] = {}
        self.corners: dict[PhotoId, Quadrat] = {}
        self.bound: dict[tuple[int, str], stored.EditBound] = {}
        self.at: dict[Place, Entry] = {}
        self.compared: set[PhotoId] = set()  # with the earlier pictures, for twins
        self.overlaps = Overlaps()
        self.arrival = 0
        self._entries: dict[PhotoId, list[Entry]] = defaultdict(list)
        self._displaced: dict[Place, list[Entry]] = defaultdict(list)
        self._any_gone = False  # else a picture's many copies need not be searched
        self._failures: dict[PhotoId, stored.Failed] = {}
        for record in records:
            self._take_finding(record)
        self._unreadable = {x.photo for x in records if isinstance(x, stored.Failed)}
        self._unreadable -= {x.photo for x in records if isinstance(x, Counted)}
        for record in records:
            self._take_event(record)
        self.all_entries = self._completed()
        self.entries = [x for x in self.all_entries if x.count or not x.gone]  # those with a row
        self.options = self.settings.options
        ears = (x for x in reversed(records) if isinstance(x, stored.EarsCounted))
        self.ears = next(ears, None) if self.options.ground_counts else None
        self.layout = self.layout_read.layout if self.layout_read else None

    def identity(self, photo: PhotoId) -> PhotoId:
        """The first id of these pixels: a file gets another when its tags change."""
        while (twin := self.twins.get(photo)) and twin.same_pixels:
            photo = twin.of
        return photo

    def picture(self, photo: PhotoId) -> PhotoId:
        """Shared by a photo and all its duplicates."""
        while twin := self.twins.get(photo):
            photo = twin.of
        return photo

    def entries_of(self, photo: PhotoId) -> list[Entry]:
        return self._entries.get(self.identity(photo), [])

    def subjects_of(self, entry: Entry) -> list[Subject]:
        """A mosaic with plots is seen plot by plot."""
        regions = entry.count.mosaic.regions if entry.count and entry.count.mosaic else []
        own = [Subject(entry, x) for x in range(len(regions))]
        return own or [Subject(entry), *self.frames_of(entry)]

    def frames_of(self, entry: Entry) -> list[Subject]:
        film = entry.count and entry.count.film
        return [Subject(entry, frame=x) for x in range(len(film.frames))] if film else []

    def plot_key(self, plot: int | None) -> PlotKey:
        return self.layout.keys[plot] if self.layout and plot is not None else PlotKey("", "")

    @cached_property
    def matcher(self) -> Matcher | None:
        return Matcher(self.layout) if self.layout and self.layout.kind != "polygons" else None

    @cached_property
    def matches(self) -> dict[Entry, Match]:
        """Each entry's plot and date, before a person's edits."""
        histories, matches = [x.history for x in self.entries], {}
        undecided = (dated(Match(), x) for x in histories)
        found = self.matcher.match(histories) if self.matcher else undecided
        for entry, match in zip(self.entries, found, strict=True):
            if self.matcher and match.plot is None and (earlier := entry.sightings[-1].plot):
                renamed = entry.history[0].stem != entry.history[-1].stem
                plot = None if renamed else self.matcher.plot_named(earlier)
                match = match if plot is None else match._replace(plot=plot, reason=None)
            is_listed = match.listed and match.listed.date
            given = entry.date and not is_listed
            matches[entry] = match._replace(date=entry.date, rival="") if given else match
        return matches

    def ground_of(self, entry: Entry) -> GroundScale:
        """The scale that the options or the table give it now."""
        if entry.seen.kind == "mosaic":
            return GroundScale()
        if not (self.layout and (listed := self.matches.get(entry, Match()).listed)):
            return self._ground
        return listed_scale(self.layout, listed, self._ground)

    def require_usable_scale(self) -> None:
        """It must take effect, and the table's must not contradict it."""
        mosaics = [x for x in self.entries if x.seen.kind == "mosaic"]
        listed = (self.matches[x].listed for x in mosaics)
        if (self._ground and mosaics == self.entries) or any(x and x.scale for x in listed):
            raise UserError(
                "The georeferencing already gives the scale: leave out quadrat_m, gsd_mm, area_m2 "
                "and height_m, as options and in the plot table.",
                "scale_of_mosaic",
            )
        for entry in self.entries:
            self.ground_of(entry)

    @cached_property
    def _ground(self) -> GroundScale:
        return self.options.ground

    def _take_finding(self, record: stored.Record) -> None:
        series = self.call.series if self.call else ""
        match record:
            case Counted() if record.series == series:
                self.counts[record.photo] = record
                self.overlaps.forget(record.photo)
            case stored.Compared():
                self.overlaps.take(record)
            case stored.Failed() if record.series == series:
                self._failures[record.photo] = record
            case stored.TileCounted() if record.series == series:
                self.tiles[record.photo, record.tile] = record
            case stored.Twin():
                self.twins[record.photo] = record
            case stored.Finished():
                self.compared = set(self.counts)

    def _take_event(self, record: stored.Record) -> None:
        match record:
            case Seen():
                self._take_sighting(record)
            case stored.Gone() if record.place in self.at:
                self.at[record.place].gone = self._any_gone = True
            case stored.Dated() if record.place in self.at:
                self.at[record.place].date = record.date
            case stored.CornersGiven():
                self.corners[self.identity(record.photo)] = record.quadrat
            case stored.EditBound():
                self.bound[record.number, record.image] = record
            case stored.CodesRead():
                self.codes[self.identity(record.photo)] = record.codes
            case stored.Settings():
                self.settings = record
            case stored.LayoutRead():
                self.layout_read, self.kept_plots = record, []
            case stored.PlotsKept():
                self.kept_plots = record.plots
            case stored.Finished():
                self.arrival += 1

    def _take_sighting(self, seen: Seen) -> None:
        """The picture is where it was; or it has moved; or it is new, if only as a copy."""
        before, own = self.at.get(seen.place), self._entries[self.identity(seen.photo)]
        if before and not before.seen.is_identified:  # its content was not known
            self._entries[before.seen.photo].remove(before)
            before.sightings = []
            own.append(before)
        name = seen.path.rpartition("/")[2]
        moved = sorted(
            (x for x in own if x.gone) if self._any_gone else (),
            key=lambda x: not x.sightings or not x.seen.path.endswith(name),
        )
        if entry := before if before and before in own else next(iter(moved), None):
            if entry.sightings and self.at.get(entry.seen.place) is entry:
                del self.at[entry.seen.place]
            entry.date = entry.date if entry.sightings else entry.date or seen.date
            entry.sightings.insert(0, seen)
            entry.gone, entry.successors = False, []
        else:
            own.append(entry := Entry([seen], self.arrival, seen.date))
            if before and before.seen.photo in self._unreadable:  # it has been copied again
                entry.date, entry.arrival = before.date or seen.date, before.arrival
        if before and before is not entry:
            before.gone = self._any_gone = True
            self._displaced[seen.place].append(before)
        for other in self._displaced.get(seen.place, []):
            if other.gone and other.sightings and other.seen.place == seen.place:
                other.successors.append(entry)
        self.at[seen.place] = entry

    def _completed(self) -> list[Entry]:
        """In the order of a folder's listing."""
        counts = {self.identity(x): count for x, count in self.counts.items()}
        for photo, own in self._entries.items():
            for entry in own:
                entry.count = self.counts.get(entry.seen.photo) or counts.get(photo)
                entry.failure = None if entry.count else self._failures.get(entry.seen.photo)
                places = dict.fromkeys((x.clue, x.depth, x.tags, x.photo) for x in entry.sightings)
                entry.history = [Clues(*x[:3], self.codes.get(photo, ()), x[3]) for x in places]

        def order(entry: Entry) -> tuple[list[str], str, int]:
            *folders, name = entry.seen.path.split("/")
            return folders, name, entry.seen.page or 0

        return sorted((x for own in self._entries.values() for x in own), key=order)
