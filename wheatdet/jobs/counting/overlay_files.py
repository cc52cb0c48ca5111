"""Keeping a count's overlays up to date."""

from pathlib import Path

from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.parallel import thread_map
from wheatdet.outputs.folder import OutputFolder
from wheatdet.reports import overlays
from wheatdet.reports.walk_picture import walk_picture
from wheatdet.results.count_results import CountResults, Published
from wheatdet.results.library import Entry, Library, Subject


def write_overlays(
    results: CountResults, out: OutputFolder, before: Published, now: Published
) -> list[str]:
    """Only those that are missing or out of date. Returns notes for the user."""
    rows, classes, todo = results.summary().by_entry, results.summary().classes, []
    names = {x: y for x, y in overlay_files(results.library).items() if x.count and x in rows}
    videos, edits = results.summary().videos, results.edits()
    photos = results.heads(Subject(x) for x in names if x not in videos)
    for entry, name in names.items():
        assert entry.count
        row, heads = rows[entry], None if entry in videos else next(photos)
        if heads is None:
            own = [len(edits.get(x, ())) for x in videos[entry].subjects]
            mark = Published.mark(entry.count.photo, entry.count.series, entry.count.scale, own)
        else:
            drawn = (entry.count.photo, heads.boxes.tobytes(), row.quadrat, bool(row.area_m2))
            mark = Published.mark(*drawn, *heads.class_names(), *row.crop)
        now.overlays[name] = before.overlays.get(name, "") if (out.root / name).exists() else ""
        todo += [] if now.overlays[name] == mark else [(name, mark, entry, heads)]

    def draw(index: int) -> str:
        name, mark, entry, heads = todo[index]
        try:
            if heads is None:
                image = walk_picture(results, videos[entry])[0]
            else:
                image = overlays.overlay(
                    results.picture(Subject(entry)), heads, rows[entry], classes
                )
            with out.writing(name) as draft:
                image.save(draft, "JPEG", quality=88)
        except UserError as error:
            return str(error)
        now.overlays[name] = mark
        return ""

    errors = [*filter(None, thread_map(draw, range(len(todo)), min(usable_cores(), 4), "Drawing"))]
    return [f"{len(errors)} overlays could not be drawn anew. {errors[0]}"] if errors else []


def overlay_files(library: Library) -> dict[Entry, str]:
    """By arrival, so that a photo's overlay keeps its name after the photo has been archived."""
    photos = sorted(
        (x for x in library.entries if x.seen.kind != "mosaic"), key=lambda x: x.arrival
    )
    paths = [Path(x.sightings[-1].path) for x in photos]
    return dict(zip(photos, overlays.overlay_names(paths), strict=True))
