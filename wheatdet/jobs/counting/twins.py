"""Which of the newly counted files show a picture that the library has already."""

from wheatdet.counting.review.duplicates import earlier_copies, same_pixels
from wheatdet.results.library import Library
from wheatdet.results.records import Counted, Twin


def new_twins(library: Library, replaced: Library | None) -> list[Twin]:
    """`replaced` is the library that this one overwrites. Edits may name its ids."""
    counts = [x for x in library.counts.values() if x.thumbnail]
    former = [x for x in replaced.counts.values() if x.thumbnail] if replaced else []
    known: list[Counted] = [x for x in former if x.photo not in library.counts]
    outdated = len(known)
    known += [x for x in counts if x.photo in library.compared]
    everything = known + sorted(
        (x for x in counts if x.photo not in library.compared), key=lambda x: x.photo
    )
    links, twins = {x: y.of for x, y in library.twins.items()}, []
    for index, earlier in earlier_copies([x.thumbnail for x in everything], len(known)).items():
        count = everything[index]
        alike = ((n, everything[n]) for n in earlier)
        pairs = [
            (not (x.size == count.size and same_pixels(x.thumbnail, count.thumbnail)), n)
            for n, x in alike
        ]
        differs, first = min(pairs, key=lambda x: (x[0], x[1] < outdated, x[1]))
        root = original = everything[first].photo
        while root in links:
            root = links[root]
        if count.photo not in links and root != count.photo:
            links[count.photo] = original
            twins.append(Twin(count.photo, original, not differs))
    return twins
