"""Adding up each plot's photos, date by date."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from wheatdet.counting.figures import Figures, Spread
from wheatdet.counting.review.reasons import because
from wheatdet.trials.dates import is_iso
from wheatdet.trials.layout import Layout
from wheatdet.trials.pooling import Member, pooling_doubts
from wheatdet.trials.rows import PlotRow


def plot_rows(
    layout: Layout, photos: Sequence[Member], spread: Spread
) -> tuple[list[PlotRow], list[str]]:
    """A row for each plot on each date of its site, with or without photos; and notes."""
    members: dict[int, dict[str, list[Member]]] = defaultdict(lambda: defaultdict(list))
    missing: dict[int, Counter[str]] = defaultdict(Counter)
    visits: dict[str, set[str]] = defaultdict(set)  # each site's dates

    def day(plot: int, date: str) -> str:
        """Of a photo from which nothing was read, not even its date."""
        return date or (min(members[plot]) if len(members[plot]) == 1 else "")

    for photo in sorted(photos, key=lambda x: x.row.figures is None or bool(x.row.duplicate_of)):
        if (plot := photo.match.plot) is not None:
            counted, date = photo.row.figures and not photo.row.duplicate_of, photo.row.date
            arrivals = (y.arrival for x in members[plot].values() for y in x)
            if not counted and (photo.row.duplicate_of or photo.arrival in arrivals):
                date = day(plot, date)
            members[plot][date].append(photo)
            if not photo.row.duplicate_of:
                visits[layout.keys[plot].site].add(date)
    found, others = {id(x.match.listed) for x in photos}, 0
    for entry in (x for x in layout.listed if id(x) not in found and not (x.attached or x.photo)):
        if layout.kind == "photos" or entry.date in visits.get(layout.keys[entry.plot].site, ()):
            missing[entry.plot][day(entry.plot, entry.date)] += 1
        else:
            others += 1

    rows = []
    for plot, key in enumerate(layout.keys):
        own, dates = members[plot], visits.get(key.site, set())
        if layout.kind == "photos":
            dates = own.keys() | missing[plot].keys() or {""}
        elif visits:
            dates = dates - {""} | (dates & own.keys()) or dates
        has_dates = layout.kind != "photos" and any(dates)
        for date in sorted(dates if visits or dates else {""}):
            row = PlotRow(
                key=key,
                attributes=layout.plots[plot],
                date=date,
                coverage=0.0,
                genotypes_by=layout.genotypes_by,
            )
            rows.append(_added_up(row, own[date], missing[plot][date], has_dates, layout, spread))

    notes = []
    if others:
        notes.append(f"{layout.file} lists {others:,} photos of other dates, which were not given.")
    if unseen := sorted({x.site for x in layout.keys} - {x.key.site for x in rows}):
        notes.append(f"No photo is of {'; '.join(unseen)}, whose plots are left out.")
    if unsure := sorted({x.date for x in rows if x.date and not is_iso(x.date)}):
        notes.append(f"The date {unsure[0]} is kept as written. Write it as year-month-day.")
    return rows, notes


def _added_up(
    row: PlotRow,
    members: list[Member],
    missing: int,
    has_dates: bool,
    layout: Layout,
    spread: Spread,
) -> PlotRow:
    originals = [x for x in members if not x.row.duplicate_of]
    kept = [x for x in originals if not x.row.excluded]
    if any(x.row.area_m2 for x in kept):  # then a stray video must not cost the plot its density
        kept = [x for x in kept if all(y.code != "video_scale" for y in x.row.reasons)]
    counted, wanted = [x for x in kept if x.row.figures], len(kept) + missing
    if not counted:
        if members and not wanted and (originals or all(x.row.excluded for x in members)):
            return msgspec.structs.replace(row, excluded=True)
        reason = because("not_counted" if wanted else "no_photo")
        if members and not wanted:
            reason = because("only_duplicates", members[0].row.duplicate_of)
        return msgspec.structs.replace(row, reasons=(reason,))
    images = [x.row for x in counted]
    reasons = [
        msgspec.structs.replace(y, photo=x.name.rpartition("/")[2]) if images[1:] else y
        for x in images
        for y in x.reasons
    ]
    if len(counted) < wanted:
        reasons.append(because("missing_photos", wanted - len(counted), wanted))
    if 0 < (unscaled := sum(not x.area_m2 for x in images)) < len(images):
        reasons.append(because("some_unscaled", unscaled, len(images)))
    return msgspec.structs.replace(
        row,
        photos=images,
        figures=Figures.total([x.figures for x in images if x.figures], spread),
        reasons=(*reasons, *pooling_doubts(counted, has_dates, layout)),
        checked=all(x.checked for x in images),
        coverage=len(counted) / wanted,
    )
