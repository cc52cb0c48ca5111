"""From a call to the records that begin it and its tasks. Every refusal comes before any change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from wheatdet.counting.counter import HeadCounter
from wheatdet.errors import DamageError, UserError
from wheatdet.jobs.counting import clues, dating, layouts
from wheatdet.jobs.counting.arrivals import Arrivals
from wheatdet.jobs.counting.ground_counts import new_ground_counts
from wheatdet.jobs.counting.kept_rows import with_kept_rows
from wheatdet.jobs.counting.request import CountJob, counter_for, needs_recount
from wheatdet.jobs.counting.tasks import PhotoTask, Task
from wheatdet.jobs.inputs import describe
from wheatdet.reports.method import model_used
from wheatdet.results import records
from wheatdet.results.corrections import Corrections
from wheatdet.results.library import Entry, Library
from wheatdet.results.log import Log
from wheatdet.results.migrations.opening import open_log
from wheatdet.results.standings import standings
from wheatdet.results.summarise import marks_of
from wheatdet.results.targets import ONLY_THIS_COPY, edits_by_subject, newly_bound
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.dates import date_in
from wheatdet.trials.quadrat_files import read_quadrats


class CountPlan:
    def __init__(self, job: CountJob, counter: HeadCounter | None = None) -> None:
        """Without a `counter`, the model is that of the options."""
        self.job, self.log = job, _log_for(job)
        self.resumed = job.resume and bool(self.log.lines)
        self.earlier = Library(self.log.records(pending=True))
        self._past = self.log.records(pending=True) if self.resumed else []
        base = self.earlier if self.resumed else Library([])
        if not (job.paths or self.resumed):
            raise UserError("Name the photos, videos, folders or mosaics to count.")

        self.where = Whereabouts.of(job.out, self.earlier)
        options = base.options.updated(self.where.storing(job.options))
        self.counter = counter or counter_for(options, self.where, job.device)
        model, series = model_used(self.counter), str(max(self.log.lines, default=0) + 1)
        recount = job.recount or (self.resumed and needs_recount(base, options, model))
        if base.call and not recount:
            model = base.call.model if base.call.model.described else model
            series = base.call.series
        read, options, self.notes = layouts.layout_now(base, self.where, options, job.options)

        files = (options.quadrats, options.template, options.plots, options.ground_counts)
        self.others = [y for x in files if x for y in layouts.layout_files(self.where.path_of(x))]
        self.arrivals = found = Arrivals(job.paths, base, self.where, self.others)
        anew = not self.resumed
        call = records.Call(records.FORMAT, series, model, found.inputs, found.skipped, anew)
        self.records: list[records.Record] = [call, self.where.settings(options)]
        self.records += newly_bound(self.earlier, Corrections(job.out).edits)
        self.records += [
            *(_carried(self.earlier, found.seen) if anew else []),
            *found.gone,
            *found.seen,
        ]
        if not self.library.entries:
            skipped = describe(dict(found.skipped.values()))
            raise UserError("\n".join(["There is nothing to count.", *skipped]))

        def is_given(entry: Entry) -> bool:
            return entry.seen.place in found.files

        if read:
            read = with_kept_rows(read, base, self.library, self.where, is_given)
        if read and (read := clues.with_columns_chosen(read, self.library)) != base.layout_read:
            self._add(read)
        self._refuse_idle_options()
        self._add_corners()
        self._add_dates(base)
        self.by_codes = clues.relies_on_codes(self.library, self.file_of)
        if self.library.matcher and not self.by_codes:
            clues.require_matches(self.library)
        layouts.require_earlier_plots(base, self.library, found.files)
        self._add(*new_ground_counts(self.library, self.where, bool(job.options.ground_counts)))
        if recount:
            self._require_every_file(base)
        self.tasks = self._tasks(series)

    @cached_property
    def library(self) -> Library:
        """As it is once the call has begun."""
        return Library([*self._past, *self.records])

    def file_of(self, entry: Entry) -> Path | None:
        given = None if entry.gone else self.arrivals.files.get(entry.seen.place)
        return given or self.where.file_of(entry.seen)

    def _add(self, *more: records.Record) -> None:
        if more:
            self.records += more
            vars(self).pop("library", None)

    def _add_dates(self, base: Library) -> None:
        if not (date := date_in(self.job.date or "")):
            return
        library = self.library
        if not self.resumed:  # it overrules the dates that were given before
            dating.require_datable(library, library.entries)
            self._add(*(records.Dated(x, date) for x in self.arrivals.files))
            return
        chosen = dating.newly_dated(date, library, self.arrivals.files, base.at)
        places = {x.seen.place for x in chosen}
        for index, record in enumerate(self.records):
            if isinstance(record, records.Seen) and record.place in places:
                self.records[index] = msgspec.structs.replace(record, date=date)
        earlier = (x.seen for x in chosen if base.entries_of(x.seen.photo))
        self.records += [records.Dated(x.place, date) for x in earlier]
        self.notes.append(f"Pictures that got the date {date}: {len(chosen):,}.")
        vars(self).pop("library", None)

    def _add_corners(self) -> None:
        """They stay with their photos, so a table that has gone since is not missed."""
        library, typed = self.library, self.job.options.quadrats
        if not library.options.quadrats:
            return
        path = self.where.path_of(library.options.quadrats)
        if not (typed or path.is_file()):
            return
        entries = {(x.seen.clue, x.seen.page): x for x in library.entries if not x.gone}
        given = read_quadrats(path, list({x: None for x, _ in entries}))
        # A row that served an earlier picture of that name is not this one's.
        former = (
            (x, y) for x in library.entries for y in x.sightings if library.at.get(y.place) is not x
        )
        used = [(y.clue, library.corners.get(library.identity(x.seen.photo))) for x, y in former]
        corners = {
            entries[x].seen.photo: y
            for x, y in given.items()
            if x in entries and (x[0], y) not in used
        }
        if typed and not (corners or library.corners):
            raise UserError(f"{typed} has corners for none of the images to count.")
        new = {x: y for x, y in corners.items() if library.corners.get(library.identity(x)) != y}
        self._add(*map(records.CornersGiven, new, new.values()))

    def _refuse_idle_options(self) -> None:
        library, options = self.library, self.library.options
        polygons = bool(library.layout) and not library.matcher
        mosaics = [x for x in library.entries if x.seen.kind == "mosaic"]
        if options.inset_m and not polygons:
            raise UserError(
                "--inset-m trims plot polygons, so it needs them as --plots.", "needs_polygons"
            )
        if options.quadrats and not options.quadrat_m:
            raise UserError("--quadrats gives the frames' corners. Add their size: --quadrat-m.")
        if polygons and not (mosaics or self.arrivals.may_be_mosaics):
            raise UserError(
                "Plot polygons need a georeferenced GeoTIFF. For photos, give --plots a layout "
                "in CSV or Excel.",
                "needs_mosaic",
            )
        library.require_usable_scale()

    def _require_every_file(self, base: Library) -> None:
        """Two models' counts never stand side by side, and no row may be lost."""
        now, edits = self.library, edits_by_subject(base, Corrections(self.job.out).edits)[0]
        photos = standings(base, {x: marks_of(x, tuple(own)) for x, own in edits.items()})
        originals, lacking, dropped = {x.duplicate_of for x in photos}, list[str](), list[str]()
        for photo in photos:
            own, name = now.entries_of(photo.entry.seen.photo), photo.entry.seen.name
            # A picture's exclusion reaches its copies only while it has a count.
            is_shared = photo.duplicate_of or name in originals
            is_out = photo.excluded and (photo.marks.exclusion == ONLY_THIS_COPY or not is_shared)
            if photo.entry.count and own and not any(map(self.file_of, own)):
                (dropped if is_out else lacking).append(name)
        if dropped:
            self.notes.append(f"Left-out photos that have gone lose their rows: {len(dropped):,}.")
        if lacking:
            which = lacking[0] + (f" (and {len(lacking) - 1:,} more)" if lacking[1:] else "")
            raise UserError(
                f"Everything must be counted again, because the model is new, but {which} is no "
                "longer there. Put it back or give its folder too. Or go on with the earlier "
                "model's file as --model.",
                "recount_lacks",
                which,
            )
        if not self.job.recount and base.counts:
            self.notes.append("This release counts differently, so all is counted again.")

    def _tasks(self, series: str) -> list[Task]:
        """One for each picture that has no count at its present scale, and can be had."""
        library, tasks = self.library, dict[str, Task]()
        for entry in library.all_entries:
            photo, count = library.identity(entry.seen.photo), entry.count
            ground = library.ground_of(entry)
            has_frame = ground.quadrat_m and entry.seen.kind != "video"
            corners = library.corners.get(photo) if has_frame else None
            is_stale = count and (count.given != ground or corners not in (None, count.own_quadrat))
            is_wanted = not count or (is_stale and entry is library.entries_of(photo)[0])
            if photo in tasks or not is_wanted or not (path := self.file_of(entry)):
                continue
            if entry.seen.kind == "photo":
                tasks[photo] = PhotoTask(entry.seen, path, self.counter, series, ground, corners)
                continue
            if entry.seen.kind == "video":
                from wheatdet.jobs.counting.video_task import VideoTask  # OpenCV is slow to import

                tasks[photo] = VideoTask(entry.seen, path, self.counter, series, ground)
                continue
            from wheatdet.jobs.counting.mosaic_task import MosaicTask

            shapes = library.layout_read.shapes if library.layout_read else None
            inset_m = library.options.inset_m or 0
            tasks[photo] = MosaicTask(entry.seen, path, self.counter, series, shapes, inset_m)
        return list(tasks.values())


def _carried(earlier: Library, arrived: Sequence[records.Seen]) -> Iterator[records.Record]:
    """What a count that starts again keeps: its photos' earlier places, dates and ids."""
    yield from (*earlier.bound.values(), *(x for x in earlier.twins.values() if x.same_pixels))
    for photo in dict.fromkeys(earlier.identity(x.photo) for x in arrived):
        for entry in earlier.entries_of(photo)[:1]:
            for seen in filter(lambda x: x.is_identified, reversed(entry.sightings)):
                yield msgspec.structs.replace(seen, date=entry.date, plot="")
                yield records.Gone(seen.place)


def _log_for(job: CountJob) -> Log:
    with suppress(*[DamageError] if job.overwrite and not job.resume else []):
        log = open_log(job.out)
        if job.resume:
            log.require_whole(pending=True)
        return log
    return Log(job.out, {})
