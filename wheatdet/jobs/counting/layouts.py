"""Keeping the stored layout up to date with its file."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from filecmp import cmp
from pathlib import Path

from wheatdet.errors import UserError
from wheatdet.results.library import Library
from wheatdet.results.options import OF_THE_LAYOUT, ROLES, Options
from wheatdet.results.records import LayoutRead, Place, Shapes
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.layouts.plot_files import is_layout, read_layout


def layout_files(path: Path) -> list[Path]:
    parts = (".shx", ".cpg", ".dbf", ".prj") if path.suffix.lower() == ".shp" else ()
    return [x for x in (*map(path.with_suffix, parts), path) if x.is_file()]


def is_as_stored(library: Library, where: Whereabouts) -> bool:
    options, read = library.options, library.layout_read
    path = where.path_of(options.plots or "")
    return not (read and path.is_file()) or read.digest == _digest(path, options)


def layout_now(
    library: Library, where: Whereabouts, options: Options, given: Options
) -> tuple[LayoutRead | None, Options, list[str]]:
    """With the options that it was read by, and notes. Without its file, the stored one serves."""
    stored, typed = library.layout_read, [x for x in OF_THE_LAYOUT + ROLES if getattr(given, x)]
    if given.plots == "" and (stored or library.kept_plots):
        raise UserError("A layout cannot be taken back. Give another, or count into a new folder.")
    path = where.path_of(options.plots) if options.plots else None
    twin = None if given.plots else where.twin_of(options.plots or "")
    if path and twin and twin.is_file() and path.is_file() and not cmp(twin, path, shallow=False):
        raise UserError(
            f"These results are a copy, so the layout could be {path} or {twin}. Say which with "
            "--plots.",
            "copied_layout",
            path,
            twin,
        )
    if not (path and path.is_file()):
        if given.plots:
            raise UserError(f"The plot file {given.plots} does not exist.")
        if typed:
            option = typed[0].replace("_", "-")
            raise UserError(
                f"--{option} is about a table or a layout, so it needs one as --plots.",
                "needs_table",
            )
        note = (
            f"The layout is {stored and stored.layout.file} as it was last read. Give --plots for "
            "changes to it to take effect."
        )
        return stored, options, [note] if stored else []
    has_kept_rows = stored and any(x.photo for x in stored.layout.listed)
    if stored and stored.digest == _digest(path, options) and not has_kept_rows:
        return stored, options, []
    if not given.encoding and options.encoding:
        with suppress(UnicodeError):  # it has been saved again since
            path.read_text("utf-8")
            options = options.replace(encoding=None)
    try:
        read = _read(path, options)
    except UserError:
        if options.plots == library.options.plots:
            raise
        # What was said of the last file need not fit this one.
        options = options.replace(**{x: getattr(given, x) or None for x in OF_THE_LAYOUT + ROLES})
        read = _read(path, options)
    if any(x.mosaic for x in library.counts.values()) and _outlines(stored, read) != _outlines(
        read, stored
    ):
        raise UserError(
            f"The plots changed in {path}. A mosaic is read only where its plots are, so other "
            "polygons need a new count: use --overwrite.",
            "other_polygons",
        )
    return read, options, []


def require_earlier_plots(before: Library, now: Library, given: Collection[Place]) -> None:
    """A layout that comes with one site's or one week's photos may not be that of the others."""
    if not (before.layout and now.layout) or before.layout_read == now.layout_read:
        return
    # A folder of 0.2.0 may know only its layout's name.
    other_file = before.layout.file != now.layout.file or before.options.plots not in (
        None,
        now.options.plots,
    )
    matches = {
        (x.seen.place, x.seen.photo): y
        for x, y in now.matches.items()
        if x.gone or x.seen.place not in given
    }
    for entry, old in before.matches.items():
        if old.plot is None or not (new := matches.get((entry.seen.place, entry.seen.photo))):
            continue
        a, b = before.layout.plots[old.plot], {} if new.plot is None else now.layout.plots[new.plot]
        differs = other_file and any(a[x] != b[x] for x in a.keys() & b.keys())
        if not b or differs or (old.date and old.date != new.date):
            raise UserError(
                f"{entry.seen.name} was counted as plot {before.layout.keys[old.plot].label}, and "
                f"{now.layout.file} does not have it so. Put all plots and photos into one layout, "
                "with a column for the site. If this one is meant for all of them, give it to "
                "`wheatdet report` first.",
                "other_layout",
                entry.seen.name,
                now.layout.file,
            )


def _read(path: Path, options: Options) -> LayoutRead:
    digest = _digest(path, options)
    if is_layout(path):
        if options.plots_layer:
            raise UserError(
                "--plots-layer chooses among plot polygons, so it needs them as --plots.",
                "needs_polygons",
            )
        layout = read_layout(path, options.layout)
        notes = [x.replace(str(path), path.name) for x in layout.notes]
        return LayoutRead(replace(layout, file=path.name, notes=notes), digest)
    if typed := options.layout.given():
        raise UserError(
            f"{typed[0]} is about a table or a layout, so it needs one as --plots.", "needs_table"
        )
    from wheatdet.trials import polygons

    plots = polygons.read_polygons(path, options.plots_layer)
    outlines = plots.geometry.to_numpy()
    shapes = Shapes(
        plots.to_wkb()[plots.geometry.name].tolist(),
        plots.crs.to_wkt(),
        polygons.digest_of(outlines),
    )
    return LayoutRead(polygons.as_layout(path.name, plots), digest, shapes)


def _outlines(read: LayoutRead | None, other: LayoutRead | None) -> object:
    """What can be compared of them: an earlier release may have left only their number."""
    if not read or read.layout.kind != "polygons":
        return None
    return read.shapes.digest if read.shapes and other and other.shapes else len(read.layout.plots)


def _digest(path: Path, options: Options) -> str:
    digest = hashlib.sha256(
        ascii([path.name, *(getattr(options, x) for x in OF_THE_LAYOUT)]).encode()
    )
    if any(roles := [getattr(options, x) for x in ROLES]):
        digest.update(ascii(roles).encode())
    for file in layout_files(path):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
