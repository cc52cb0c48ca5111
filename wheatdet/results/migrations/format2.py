"""From format 2 to 3. What 0.2.0 stored becomes records."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from wheatdet.counting.ground import GroundScale
from wheatdet.counting.review.reasons import because
from wheatdet.data.images.clues import Tags
from wheatdet.data.images.reading import may_have_pages, pages_of
from wheatdet.data.tables.reading import has_columns, read_table
from wheatdet.errors import UserError
from wheatdet.results import records as new
from wheatdet.results.blobs import Blob
from wheatdet.results.corrections import Corrections
from wheatdet.results.library import Library
from wheatdet.results.log import Lines
from wheatdet.results.migrations.format2_files import Piece, Row, State, Stored
from wheatdet.results.migrations.sentences import reasons_in
from wheatdet.results.options import FILES, Options
from wheatdet.results.whereabouts import Whereabouts, file_id
from wheatdet.trials.clues import was_set
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.plot_files import read_layout
from wheatdet.trials.layouts.roles import id_rank, with_sites

_SERIES = "earlier"
_BUNDLED_WITH_0_1_0 = "c53b8d23f35794e8a8f6b0d02e8c5fdaf18a477b069c02887680261ba7f7ab9f"


def as_lines(root: Path, stored: Stored) -> Lines:
    state, job = stored.state, stored.job
    origin = os.path.realpath(root)
    where = Whereabouts(origin, origin, origin)
    bases = [Path(os.path.normpath(Path(origin, job.base))), Path.cwd(), *Path(origin).parents]
    base = next((x for x in bases if job.paths and (x / job.paths[0]).exists()), bases[0])
    rows = state.images if state else list(_stopped_rows(root, base, stored))
    files = {x: str(base / y) for x in FILES if (y := getattr(job.options, x))}
    options = where.storing(job.options.replace(inset_m=job.options.inset_m or None, **files))
    inputs = [new.Input(where.stored(base / x), x) for x in job.paths]
    call = new.Call(
        new.FORMAT, _SERIES, _model(stored, rows), inputs, _skipped(root, base, where), True
    )
    seen = [_seen(x, where.stored(base / Path(x.path).parent), job.paths) for x in rows]
    facts: list[new.Record] = [*_layout(root, state), *_findings(rows, stored.pieces)]
    if state and state.layout:
        there = any(where.file_of(x) == where.path_of(x.path) for x in seen[:: len(seen) // 8 + 1])
        options = _with_layout_file(options, where, state.layout, there)

    library = Library([call, where.settings(options), *seen, *facts])
    for index, match in enumerate(state.matches.of_photos if state and state.matches else []):
        now = library.matches[library.at[seen[index].place]]  # today's rules may say otherwise
        if library.layout and match.plot is not None and now.plot is None:
            seen[index] = msgspec.structs.replace(
                seen[index], plot=library.layout.labels[match.plot]
            )
        if match.date != now.date and was_set(match.date):
            seen[index] = msgspec.structs.replace(seen[index], date=match.date)
    for row, own in zip(rows, seen, strict=True):
        facts.append(_outcome(root, row, library.ground_of(library.at[own.place]), stored))
    lines: Lines = {1: [call, where.settings(options), *seen, *facts]}
    return lines | {2: [new.Finished()]} if state else lines


def _model(stored: Stored, rows: list[Row]) -> new.ModelUsed:
    settings, state, named = (
        stored.settings,
        stored.state or State([], []),
        stored.job.options.threshold,
    )
    own: dict[str, str | float | bool] = {
        "model": settings.model,
        "threshold": named if named in ("count", "wda") else settings.threshold,
        "scale": settings.scale,
        "tile": settings.tile,
        "tta": settings.tta,
    }
    bundled = not stored.job.options.model
    if settings.overlays is not None or any(x.record and not x.picture for x in rows):
        own = {"model": settings.model, "release": "0.1.0"}  # it counted cut heads whole
        bundled = settings.model == _BUNDLED_WITH_0_1_0
    described = {
        x: y for x, y in state.method.items() if x in ("Counted by", "Settings", "Score threshold")
    }
    name = "bundled" if bundled else ""
    return new.ModelUsed(own, settings.threshold, described, state.spread, state.synthetic, name)


def _seen(row: Row, folder: str, typed: list[str]) -> new.Seen:
    path = Path(row.path)
    above = [len(Path(x).parts) for x in typed if path.parent.is_relative_to(x)]
    depth = len(path.parent.parts) - min(above) + 1 if above else 1
    return new.Seen(
        f"{folder}/{path.name}".removeprefix("./"),
        row.name,
        row.path,
        depth,
        row.photo,
        row.page,
        kind="mosaic" if row.is_mosaic else "photo",
        tags=Tags(row.taken, row.tagged_plot),
        date=row.given_date,
    )


def _findings(rows: list[Row], pieces: dict[str, Piece]) -> Iterator[new.Record]:
    ids = {x.name: x.photo for x in rows}
    for row in rows:
        if row.codes is not None:
            yield new.CodesRead(row.photo, row.codes)
        if row.frame and row.frame.source == "user":
            yield new.CornersGiven(row.photo, row.frame)
        if row.repeats and ids[row.repeats] != row.photo:
            yield new.Twin(row.photo, ids[row.repeats], False)


def _outcome(root: Path, row: Row, ground: GroundScale, stored: Stored) -> new.Record:
    if not row.record:
        return new.Failed(row.photo, _SERIES, row.note)
    piece, size = stored.pieces[row.record], ground.quadrat_m
    x1, y1, x2, y2 = piece.ground or (0, 0, 1, 1)
    pixels, gsd_mm = float((x2 - x1) * (y2 - y1)), ground.gsd_mm
    if size and row.frame and row.area_m2:
        gsd_mm = row.frame.gsd_mm(size)
    elif row.area_m2:
        gsd_mm = gsd_mm or 1000 * math.sqrt(row.area_m2 / pixels)
        pixels = row.area_m2 / (gsd_mm / 1000) ** 2
    head_size = piece.traits and piece.traits.size
    tally = _tally(row, piece, gsd_mm / head_size if gsd_mm and head_size else None)
    thumbnail = bytes.fromhex(piece.traits.sketch) if piece.traits else b""
    mosaic = _mosaic(root, row, tally, stored) if row.is_mosaic else None
    figures = (row.scale or 1, row.size, gsd_mm, pixels, thumbnail, row.frame, mosaic)
    return new.Counted(row.photo, _SERIES, ground, tally, *figures)


def _tally(row: Row, piece: Piece, fitting_gsd_mm: float | None = None) -> new.Tally:
    assert row.figures and piece.candidates is not None
    found = new.StoredDetections(Blob(piece.candidates), piece.threshold, piece.ground, piece.side)
    reasons = reasons_in(row.note, row.area_note, bool(fitting_gsd_mm))
    if not fitting_gsd_mm and (doubt := re.search("at this scale the heads are[^;]*", row.note)):
        reasons = (because("earlier_area", doubt[0]), *reasons)
    return new.Tally(row.figures, reasons, found, row.confidence, fitting_gsd_mm)


def _mosaic(root: Path, row: Row, tally: new.Tally, stored: Stored) -> new.Mosaic:
    from wheatdet.results.migrations.geopackage import placement

    regions = [
        new.Region(x.outline, x.coverage, _tally(x, stored.pieces[x.record]))
        if x.record
        else new.Region(x.outline, x.coverage, None, reasons_in(x.note))
        for x in (stored.state.plots if stored.state else [])
        if x.raster == row.path
    ]
    return new.Mosaic(regions, *placement(root, row.path, tally.detections.heads.boxes))


def _layout(root: Path, state: State | None) -> Iterator[new.Record]:
    if state and state.layout:
        column = state.matches.id_column if state.matches else ""
        layout = replace(state.layout, file=Path(state.layout.file).name, named_by=column)
        yield new.LayoutRead(with_sites(replace(layout, tagged_by=column)))
    elif state and state.plots and state.plots[0].raster:
        from wheatdet.results.migrations.geopackage import shapes

        several = len({x.raster for x in state.plots}) > 1
        plots = [
            {y: z for y, z in x.attributes.items() if not (several and y == "mosaic")}
            for x in state.plots
            if x.raster == state.plots[0].raster
        ]
        title = max(plots[0], key=lambda x: (id_rank(x), "plot" in x.lower()))
        layout = with_sites(Layout("the polygons", "polygons", plots, [title]))
        yield new.LayoutRead(layout, "", shapes(root, len(plots)))
    elif state and state.plots:
        kept = (
            (x.attributes, x.date, x.coverage, x.figures, reasons_in(x.note)) for x in state.plots
        )
        yield new.PlotsKept([new.KeptPlot(*x) for x in kept])


def _with_layout_file(options: Options, where: Whereabouts, layout: Layout, there: bool) -> Options:
    """Unless the photos are `there` too, a file of the layout's name may be another trial's."""
    if guessed := re.search(r"was read as (\S+)\. If", " ".join(layout.notes)):
        options = options.replace(encoding=guessed[1])
    with suppress(UserError):
        if (
            there
            or read_layout(where.path_of(options.plots or ""), options.layout).plots == layout.plots
        ):
            return options
    return options.replace(plots=None)


def _stopped_rows(root: Path, base: Path, stored: Stored) -> Iterator[Row]:
    """The journal does not name its photos: their ids, or the table so far, tell which is which."""
    counted = {x.row.picture: x for x in stored.pieces.values() if x.row and x.row.picture}
    ids = {x.target.image: x.target.picture for x in Corrections(root).edits}
    by_figures = {
        (str(x.row.heads), f"{x.row.figures.heads_per_m2 or 0:.6g}"): id_
        for id_, x in counted.items()
        if x.row and x.row.figures
    }
    columns: dict[str, tuple[str, ...]] = dict.fromkeys(
        ("image", "model_heads", "heads_per_m2"), ()
    )
    if not ((root / "counts.csv").is_file() and has_columns(root / "counts.csv", columns)):
        return
    names = []
    for name, heads, density in zip(
        *map(read_table(root / "counts.csv", columns).text, columns), strict=True
    ):
        ids.setdefault(name, by_figures.get((heads, density or "0"), ""))
        names.append(name)
    for path in (x.removeprefix("date ") for x in stored.pieces if x.startswith("date ")):
        pages = []
        with suppress(UserError):
            pages = pages_of(base / path) if may_have_pages(base / path) else []
        names += [f"{path}#page={x + 1}" for x in pages] if pages[1:] else [path]
    for name in dict.fromkeys(names):
        path, _, number = name.partition("#page=")
        page, photo = int(number) - 1 if number else None, ids.get(name, "")
        if (base / path).is_file():
            photo = file_id(base / path) + ("" if page is None else f"-{page}")
        dated, piece = stored.pieces.get(f"date {path}"), counted.get(photo)
        own = {"path": path, "page": page, "given_date": dated.value if dated else ""}
        if piece and piece.row:
            yield msgspec.structs.replace(piece.row, record=piece.key, frame=piece.frame, **own)
        elif dated:
            yield msgspec.structs.replace(Row(), **own)


def _skipped(root: Path, base: Path, where: Whereabouts) -> dict[str, tuple[str, str]]:
    columns: dict[str, tuple[str, ...]] = {"file": (), "reason": ()}
    if not ((root / "skipped.csv").is_file() and has_columns(root / "skipped.csv", columns)):
        return {}
    rows = zip(*map(read_table(root / "skipped.csv", columns).text, columns), strict=True)
    return {where.stored(base / x): (x, why) for x, why in rows}
