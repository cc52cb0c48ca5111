"""The facts that a results folder stores: what was seen, what was found, and what was said.

Every later release reads these, so a class or a field is never renamed, and a new field has a
default. Paths lead from the folder's origin; see `whereabouts`.
"""

from typing import Literal, Self

import msgspec

from wheatdet.counting.counter import Count
from wheatdet.counting.figures import Figures
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.reasons import Reason
from wheatdet.data.boxes import Detections
from wheatdet.data.images.clues import Tags
from wheatdet.data.images.resampling import Window
from wheatdet.models.model_file import ModelInfo
from wheatdet.results.blobs import Blob
from wheatdet.results.options import Options
from wheatdet.trials.ears import GroundCount
from wheatdet.trials.layout import Layout
from wheatdet.walks.features import Features
from wheatdet.walks.links import Link

FORMAT = 3

PhotoId = str  # of a file's content, and of its page
Place = tuple[str, int | None]  # a file, and a page if it has several


class Part(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class StoredDetections(Part, frozen=True):
    """In the pixels of `detections.csv`."""

    packed: Blob
    threshold: float
    ground: Window | None  # whose edge cuts heads
    side: float  # of a typical head
    classes: tuple[str, ...] = ()  # of the model

    @property
    def candidates(self) -> Detections:
        return self.packed.detections(self.classes)

    @property
    def heads(self) -> Detections:
        return self.candidates.above(self.threshold)


class Tally(Part, frozen=True):
    """What the model made of a photo, a mosaic or one of its plots."""

    figures: Figures
    reasons: tuple[Reason, ...]
    detections: StoredDetections
    confidence: float | None = None
    fitting_gsd_mm: float | None = None

    @classmethod
    def of(cls, count: Count, info: ModelInfo) -> Self:
        packed = Blob.of(count.kept_candidates(), info.classes)
        side = info.head_px / count.scale
        found = StoredDetections(packed, count.threshold, count.ground, side, tuple(info.classes))
        return cls(count.figures, count.reasons, found, count.confidence, count.fitting_gsd_mm)


class Region(Part, frozen=True):
    """A plot on a mosaic."""

    outline: list[tuple[float, float]]  # convex, in the mosaic's square pixels
    coverage: float | None
    tally: Tally | None = None
    reasons: tuple[Reason, ...] = ()  # why there is no tally
    drawn_m2: float | None = None  # where the whole mosaic could not be counted


class Mosaic(Part, frozen=True):
    regions: list[Region]  # one for each polygon
    crs: str = ""
    to_map: tuple[float, ...] = ()  # from the pixels of `detections.csv`, as shapely takes it
    to_stored: tuple[float, float] | None = None  # from square pixels to those


class StoredFeatures(Part, frozen=True):
    packed: Blob
    window: Window

    @classmethod
    def of(cls, features: Features) -> Self:
        return cls(Blob(features.table.tobytes()), features.window)

    def read(self) -> Features:
        return Features.read(self.packed.read(), self.window)


class Frame(Part, frozen=True):
    time: int  # milliseconds
    count: "Counted"
    preview: Blob  # a small JPEG


class Film(Part, frozen=True):
    """A video's chosen frames."""

    frames: list[Frame]
    links: list[Link]


class Overlap(Part, frozen=True):
    one: PhotoId
    other: PhotoId
    link: Link  # its ends are places among each one's frames


class Shapes(Part, frozen=True):
    wkb: list[bytes]
    crs: str
    digest: str


class ModelUsed(Part, frozen=True):
    settings: dict[str, str | float | bool]  # all that decides a count
    threshold: float | None
    described: dict[str, str]  # in words, for a methods section
    spread: dict[str, float] | None = None
    synthetic: bool = False
    bundled: str = ""  # its name, if it comes with wheatdet
    classes: tuple[str, ...] = ()


class Input(Part, frozen=True):
    path: str
    typed: str


class Record(Part, frozen=True, tag=True):
    pass


class Call(Record, frozen=True):
    """A count begins. What is stored with this shows once a `Finished` follows."""

    format: int
    series: str  # shared by the counts that may stand side by side
    model: ModelUsed
    inputs: list[Input]
    skipped: dict[str, tuple[str, str]] = {}  # each file's name as typed, and why
    anew: bool = False  # what came before no longer holds


class Finished(Record, frozen=True):
    pass


class Settings(Record, frozen=True):
    options: Options
    origin: str = ""
    offset: str = "."  # from the results folder to the origin


class Seen(Record, frozen=True):
    path: str
    name: str  # as the tables give it
    clue: str  # the end of the path, in any spelling of it
    depth: int  # how many of those folders the user gave
    photo: PhotoId
    page: int | None = None
    digest: str = ""
    stamp: tuple[int, int] | None = None  # size and time; it only saves reading the file again
    kind: Literal["photo", "mosaic", "video"] = "photo"
    tags: Tags = Tags()
    date: str = ""  # given with the call that brought it
    plot: str = ""  # where an earlier release put it

    @property
    def place(self) -> Place:
        return self.path, self.page

    @property
    def is_identified(self) -> bool:
        """0.1.0 stored no ids, and a file that cannot be read has none."""
        return self.photo.startswith("p")


class Gone(Record, frozen=True):
    """The picture is no longer there. Its row stays, and follows it if it turns up elsewhere."""

    place: Place


class Dated(Record, frozen=True):
    place: Place
    date: str


class EditBound(Record, frozen=True):
    """The picture that an edit without an id named when it was first read."""

    number: int
    image: str
    photo: PhotoId


class CornersGiven(Record, frozen=True):
    photo: PhotoId
    quadrat: Quadrat


class CodesRead(Record, frozen=True):
    photo: PhotoId
    codes: list[str]


class LayoutRead(Record, frozen=True):
    layout: Layout
    digest: str = ""  # of the file
    shapes: Shapes | None = None


class EarsCounted(Record, frozen=True):
    counts: list[GroundCount]
    notes: list[str] = []


class Counted(Record, frozen=True):
    photo: PhotoId
    series: str
    given: GroundScale
    tally: Tally
    scale: float
    size: tuple[int, int] | None = None
    gsd_mm: float | None = None
    ground_pixels: float = 0.0
    thumbnail: bytes = b""
    quadrat: Quadrat | None = None
    mosaic: Mosaic | None = None
    looked: Window | None = None  # the ground around the frame that has candidates; None is all
    again: bool = False  # it was counted again for a frame or a scale that may be taken back
    first_quadrat: Quadrat | None = None  # the frame that it had until then
    features: StoredFeatures | None = None
    film: Film | None = None  # then `tally` is its sum, and holds no detections

    @property
    def pictures(self) -> "list[Counted]":
        return [x.count for x in self.film.frames] if self.film else [self]

    @property
    def own_quadrat(self) -> Quadrat | None:
        """The frame that it has without a person's edits."""
        return self.first_quadrat if self.again else self.quadrat


class Failed(Record, frozen=True):
    photo: PhotoId
    series: str
    error: str
    regions: list[Region] = []


class TileCounted(Record, frozen=True):
    """Of a mosaic that is not finished."""

    photo: PhotoId
    series: str
    tile: tuple[int, int]
    packed: Blob
    area_m2: float
    plot_areas: dict[int, float]
    plot_samples: dict[int, list[float]]


class Twin(Record, frozen=True):
    photo: PhotoId
    of: PhotoId  # the first that was counted
    same_pixels: bool  # then it is that photo, with other tags; else a duplicate


class Compared(Record, frozen=True):
    """Each of these with each other."""

    photos: list[PhotoId]
    overlaps: list[Overlap]


class KeptPlot(Part, frozen=True):
    attributes: dict[str, str]
    date: str
    coverage: float | None
    figures: Figures | None
    reasons: tuple[Reason, ...]


class PlotsKept(Record, frozen=True):
    """The plots of 0.1.0, which stored no layout to add them up from."""

    plots: list[KeptPlot]


AnyRecord = (
    Call | Finished | Settings | Seen | Gone | Dated | CornersGiven | CodesRead | LayoutRead
    | Counted | Failed | TileCounted | Twin | PlotsKept | EditBound | EarsCounted | Compared
)  # fmt: skip


def blobs_of(record: Record) -> list[Blob]:
    if not isinstance(record, Counted):
        return [record.packed] if isinstance(record, TileCounted) else []
    regions = record.mosaic.regions if record.mosaic else []
    own = [x.detections.packed for x in (record.tally, *(y.tally for y in regions)) if x]
    for frame in record.film.frames if record.film else []:
        own += [frame.preview, *blobs_of(frame.count)]
    return [*own, record.features.packed] if record.features else own
