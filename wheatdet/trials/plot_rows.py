"""Adding up each plot's photos, date by date."""

from collections import defaultdict
from collections.abc import Sequence

from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.metrics.intervals import count_interval
from wheatdet.trials.dates import is_iso
from wheatdet.trials.layout import Layout
from wheatdet.trials.matching import Match, Matches

Spread = dict[str, float] | None


def plot_rows(
    layout: Layout, photos: Sequence[ImageRow], matches: Matches, spread: Spread
) -> tuple[list[PlotRow], list[str]]:
    """A row for each plot and date, with or without photos; and notes for the user."""
    members: dict[int, dict[str, list[tuple[ImageRow, Match] | None]]] = defaultdict(dict)
    pairs = sorted(zip(photos, matches.of_photos, strict=True), key=lambda x: x[0].heads is None)

    def add(plot: int, date: str, member: tuple[ImageRow, Match] | None) -> None:
        if not date and (member is None or member[0].heads is None) and len(members[plot]) == 1:
            (date,) = members[plot]  # nothing was read from it, not even its date
        members[plot].setdefault(date, []).append(member)

    for photo, match in pairs:
        if match.plot is not None:
            add(match.plot, match.date, (photo, match))
    dates = {date for own in members.values() for date in own}
    missing = [x for x in matches.missing if layout.kind == "photos" or x.date in dates]
    for entry in missing:
        add(entry.plot, entry.date, None)

    plots, notes = list(range(len(layout.plots))), []
    if others := len(matches.missing) - len(missing):
        notes.append(f"{layout.file} lists {others:,} photos of other dates, which were not given.")
    sheets = {layout.plots[x].get("sheet") for x in members}
    if members and (unused := {x.get("sheet") for x in layout.plots} - sheets):
        plots = [x for x in plots if layout.plots[x].get("sheet") in sheets]
        notes.append(
            f"No photo is of the sheet {', '.join(sorted(map(str, unused)))}, so it is left out."
        )
    if unsure := sorted(x for x in dates if x and not is_iso(x)):
        notes.append(f"The date {unsure[0]} is kept as written. Write it as year-month-day.")
    usual = set() if layout.kind == "photos" else dates - {""} or {""}
    rows = [
        _plot_row(layout, plot, date, members[plot].get(date, []), spread)
        for plot in plots
        for date in sorted(usual | members[plot].keys() or {""})
    ]
    return rows, notes


def _plot_row(
    layout: Layout,
    plot: int,
    date: str,
    members: list[tuple[ImageRow, Match] | None],
    spread: Spread,
) -> PlotRow:
    kept = [x for x in members if x is None or not x[0].excluded]
    counted = [x for x in kept if x and x[0].heads is not None]
    attributes, label = layout.plots[plot], layout.labels[plot]
    if not counted:
        note = "none of its images was counted" if kept else "it has no photo"
        return PlotRow(attributes=attributes, label=label, date=date, coverage=0, note=note)
    images = list({x.repeats or x.name: x for x, _ in reversed(counted)}.values())[::-1]
    areas = [image.area_m2 for image in images if image.area_m2]
    guessed = not date and layout.kind != "photos" and len({x.path.parent for x in images}) > 1
    doubts = {
        "are missing or failed": len(kept) - len(counted),
        "need review": sum(image.status == "review" for image, _ in counted),
        "have no scale": len(images) - len(areas) if areas else 0,
        "are in another folder than the table says": sum(bool(x.doubt) for _, x in counted),
        "have no date, and are in different folders: put the date in their folder's name": len(
            images
        )
        * guessed,
    }
    heads = sum(image.heads or 0 for image in images)
    return PlotRow(
        attributes=attributes,
        label=label,
        date=date,
        photos=images,
        heads=heads,
        model_heads=sum(image.model_heads or 0 for image in images),
        checked=all(image.checked for image in images),
        heads_inside=sum(image.heads_inside for image in images),
        area_m2=sum(areas) if len(areas) == len(images) else None,
        coverage=len(counted) / len(kept),
        interval=count_interval(heads, spread) if spread else None,
        note="; ".join(f"{n} of {len(kept)} images {why}" for why, n in doubts.items() if n),
    )
