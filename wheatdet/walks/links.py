"""How pictures lie on each other, and where that puts them in one plane."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeVar

import msgspec
import numpy as np

TRACKED = 1  # the matches of a link that is known only through frames between the two

Points = TypeVar("Points", complex, np.ndarray)


class Move(NamedTuple):
    """A similarity, on points as x + iy."""

    turn: complex = 1
    shift: complex = 0

    def __call__(self, points: Points) -> Points:
        return self.turn * points + self.shift

    def after(self, first: "Move") -> "Move":
        return Move(self.turn * first.turn, self(first.shift))

    def back(self) -> "Move":
        return Move(1 / self.turn, -self.shift / self.turn)

    def level(self, middle: complex) -> "Move":
        """Without a small change of scale, because a chain of them drifts."""
        if not 0.85 < abs(self.turn) < 1.18:
            return self
        turn, about = self.turn / abs(self.turn), (middle + self.back()(middle)) / 2
        return Move(turn, self(about) - turn * about)


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """These are stored. `a` and `b` are places in a list of pictures."""

    a: int
    b: int
    values: tuple[float, float, float, float]  # of the move from a's pixels to b's
    matches: int  # 0 if it is doubtful
    slanted: tuple[float, float] = (0, 0)  # the factor of a point's conjugate, in an affine fit
    parallax: float = 0  # how much further the heads moved than the rest, as a share
    hidden: float = 0  # the share of the picture that moved with the camera

    @classmethod
    def of(
        cls,
        a: int,
        b: int,
        move: Move,
        matches: int,
        slant: complex = 0,
        parallax: float = 0,
        hidden: float = 0,
    ) -> Self:
        turn, shift = move
        values = (
            round(turn.real, 5),
            round(turn.imag, 5),
            round(shift.real, 2),
            round(shift.imag, 2),
        )
        return cls(
            a,
            b,
            values,
            matches,
            (round(slant.real, 4), round(slant.imag, 4)),
            round(parallax, 2),
            round(hidden, 2),
        )

    @property
    def move(self) -> Move:
        return Move(complex(*self.values[:2]), complex(*self.values[2:]))

    def between(self, a: int, b: int) -> Self:
        return msgspec.structs.replace(self, a=a, b=b)


class Placing(NamedTuple):
    groups: list[int]  # for each picture, the first of those that it is joined to
    moves: list[Move]  # from its pixels to that one's
    direct: dict[tuple[int, int], Move]
    neighbours: dict[int, set[int]]  # by those links
    doubtful: list[Link]  # between pictures that no sure links join

    def move(self, a: int, b: int) -> Move:
        return self.direct.get((a, b)) or self.moves[b].back().after(self.moves[a])


def placed(middles: Sequence[complex], links: Sequence[Link]) -> Placing:
    """Along the links with the most matches. A doubtful link joins nothing."""
    groups, members = list(range(len(middles))), {x: [x] for x in range(len(middles))}
    direct, neighbours, tree = {}, defaultdict(set), defaultdict(list)
    for link in sorted((x for x in links if x.matches), key=lambda x: -x.matches):
        direct[link.a, link.b], direct[link.b, link.a] = link.move, link.move.back()
        neighbours[link.a].add(link.b)
        neighbours[link.b].add(link.a)
        first, second = sorted((groups[link.a], groups[link.b]))
        if first != second:
            tree[link.a].append(link.b)
            tree[link.b].append(link.a)
            members[first] += members[second]
            for member in members.pop(second):
                groups[member] = first
    moves, reached = dict.fromkeys(members, Move()), list(members)
    for one in reached:
        for other in (x for x in tree[one] if x not in moves):
            moves[other] = moves[one].after(direct[other, one].level(middles[other]))
            reached.append(other)
    doubtful = [x for x in links if groups[x.a] != groups[x.b]]
    return Placing(groups, [moves[x] for x in range(len(middles))], direct, neighbours, doubtful)
