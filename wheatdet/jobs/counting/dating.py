"""Which pictures `--date` is for."""

from collections.abc import Collection, Mapping, Sequence

from wheatdet.errors import UserError
from wheatdet.results.library import Entry, Library
from wheatdet.results.records import Place


def newly_dated(
    date: str, library: Library, given: Collection[Place], earlier: Mapping[Place, Entry]
) -> list[Entry]:
    """The new pictures; or, if there are none, the undated ones that were added last.

    `given` are the call's inputs, and `earlier` is what lay at each place before it.
    """
    among = [x for x in library.entries if not x.gone and x.seen.place in given]
    new = [x for x in among if x.arrival == library.arrival and not x.date]
    new = [x for x in new if library.entries_of(x.seen.photo)[0].arrival == library.arrival]
    # A file in the place of another may prove to be that one, with new tags.
    require_datable(library, new, earlier)
    undated = [x for x in among if not library.matches[x].date]
    if new or not undated:
        if not new and all(library.matches[x].date != date for x in among):
            raise UserError(
                "--date is for new pictures, and there are none. To change a photo's date, use "
                "the page.",
                "nothing_to_date",
            )
        return new
    last = max(x.arrival for x in undated)
    return [x for x in undated if x.arrival == last]


def require_datable(
    library: Library, entries: Sequence[Entry], unsure: Collection[Place] = ()
) -> None:
    if library.layout and any((x := library.matches[y].listed) and x.date for y in entries):
        message = f"{library.layout.file} gives the dates, so leave out --date."
        raise UserError(message, "dates_listed")
    own = sorted({library.matches[x].date for x in entries if x.seen.place not in unsure} - {""})
    if own[1:]:
        message = f"--date would join pictures of {own[0]} and {own[1]}. Leave it out."
        raise UserError(message, "joins_dates", *own[:2])


def given_dates(library: Library) -> dict[str, str]:
    """By photo id, for a count that starts again."""
    dated = (x for x in reversed(library.entries) if x.date)
    return {seen.photo: entry.date for entry in dated for seen in entry.sightings}
