"""Why a figure needs a look, or is missing. Status and note follow from these values alone."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

About = Literal["heads", "area", "plot", "file"]
Remedy = Literal["check", "corners", "crop", "scale", "layout", "date", "photo"]


class Kind(NamedTuple):
    about: About
    settled_by: Remedy
    usable: bool  # whether the figure may be analysed while the reason stands
    sentence: str


def _heads(sentence: str, usable: bool = True) -> Kind:
    return Kind("heads", "check", usable, sentence)


def _area(settled_by: Remedy, sentence: str) -> Kind:
    return Kind("area", settled_by, False, sentence)


def _plot(settled_by: Remedy, sentence: str) -> Kind:
    return Kind("plot", settled_by, False, sentence)


def _file(sentence: str, usable: bool = True) -> Kind:
    return Kind("file", "photo", usable, sentence)


_FAR_OFF = ", so the count may be far off"
_NO_DENSITY = ", so there is no density"

# Results folders store these codes, so none is ever renamed or removed.
KINDS: dict[str, Kind] = {
    "no_heads": _heads("no heads were found: check that this is wheat after heading, from above"),
    "few_heads": _heads(
        "only one or two heads were found, and not surely: check that this is wheat"
    ),
    "unlike_wheat": _heads("the picture is unlike wheat seen from above: every detection is weak"),
    "near_threshold": _heads("{0} detections are near the threshold"),
    "odd_heads": _heads("the heads look far {0} than the model expects at this --scale"),
    "no_scale_fits": _heads("no scale fits: the boxes never reach the size of heads"),
    "replaced": _heads(
        "its file has changed: the earlier picture, with {0} heads, no longer counts", usable=False
    ),
    "blurred": _heads(f"the picture is blurred{_FAR_OFF}", usable=False),
    "dark": _heads(f"the picture is dark{_FAR_OFF}", usable=False),
    "overexposed": _heads(f"the picture is overexposed (burnt out){_FAR_OFF}", usable=False),
    "coarse": _heads(f"at about {{0:.2g}} mm per pixel it is coarse{_FAR_OFF}", usable=False),
    "other_scale": _heads("it was counted at the scale of another frame or setting", usable=False),
    "no_frame": _area("corners", f"no single sampling frame was found{_NO_DENSITY}"),
    "frame_outside": _area("corners", f"part of the frame is outside the photo{_NO_DENSITY}"),
    "frame_shape": _area(
        "corners",
        f"the frame's sides are as 1 to {{0:.1f}}, which does not fit {{1}} m{_NO_DENSITY}",
    ),
    "not_looked_at": _area(
        "corners",
        "it was counted only around an earlier frame, so heads are missing and there is no density "
        "until it is counted again, which needs the photo and the same model",
    ),
    "odd_corners": _area(
        "corners", "the given corners do not have the shape or the size of a frame of {0} m"
    ),
    "frame_covered": _area("photo", "about {0:.0%} of the frame is covered by something else"),
    "unused_frame": _area(
        "scale",
        "a frame encloses {0:.0%} of the photo, but area_m2 is taken as the whole photo's: if it "
        "is the frame's, give --quadrat-m instead",
    ),
    "cropped": _area("scale", "it was cropped, and its area is wrong if it was resized too"),
    "resized": _area("scale", "it is taken to be resized, and its area is wrong if it was cropped"),
    "odd_shape": _area("scale", "its shape is not a camera's, so it may have been cropped"),
    "digital_zoom": _area(
        "scale", "its digital zoom of {0:.2g} is applied, but some cameras have done so already"
    ),
    "tilted": _area("photo", "the camera was {0:.0f} degrees from straight down"),
    "wrong_scale": _area(
        "scale",
        "at this scale the heads are {0:.2g} times their usual size: check the scale, as the "
        "density may be {1:.2g} times the truth",
    ),
    "other_size": _area(
        "scale",
        "it is {0} pixels and other photos are {1}: one scale per pixel does not fit both, unless "
        "it was only cropped",
    ),
    "no_area": _area("scale", "it must be counted again to get an area at this scale"),
    "some_unscaled": _area("scale", "{0} of its {1} photos have no area"),
    "partly_imaged": _area("photo", "only {0:.0%} of it is imaged"),
    "not_crop": _area(
        "crop",
        "about {0:.0%} of its ground has no crop, as in an alley, so the density is too low: mark "
        "the crop in the page",
    ),
    "video_scale": _area(
        "scale", f"a video's scale must be given as gsd_mm or area_m2{_NO_DENSITY}"
    ),
    "unsure_overlap": _area(
        "photo",
        "{0} and {1} may show the same ground, which would then count twice. Leave one out, or "
        "say in the page that it shows other ground",
    ),
    "track_lost": _area(
        "photo", "the track is lost before {0:.1f} s, so ground may be missed or count twice"
    ),
    "unsteady": _area(
        "photo",
        "its frames fit each other badly, as in wind, so heads may be missed or count twice",
    ),
    "in_view": _area(
        "photo", "something that moves with the camera hides about {0:.0%} of the ground"
    ),
    "height_changed": _area(
        "photo", "the camera's height changed by about {0:.0%}, so one scale does not hold"
    ),
    "too_quick": _area("photo", "the camera moved so quickly that its frames are distorted"),
    "too_close": _area(
        "photo", "the camera was so near to the heads that its pictures cannot be joined surely"
    ),
    "no_plot": _plot("layout", "no plot's id is in its name, folder, comment or tag"),
    "not_listed": _plot("layout", "the table does not list it"),
    "several_plots": _plot(
        "layout",
        "by {0} it could be plot {1}. Say where the id is with --name-pattern, such as "
        '"{{plot}}_*" or "{{plot}}/*"',
    ),
    "clues_disagree": _plot(
        "layout", "by {0} it could be plot {1}. List it in a table of image,plot, or move it"
    ),
    "no_site": _plot("layout", "it could be plot {0}. Put it in a folder named after its {1}"),
    "other_site": _plot("layout", "its folder names {0}, but its id is that of plot {1}"),
    "other_field": _plot("layout", "Field Book took it for {0}, which is not in the layout"),
    "other_trait": _plot("layout", "it is attached to an observation of {0}"),
    "other_folder": _plot("layout", "it is in another folder than the table says"),
    "reused_name": _plot(
        "layout", "the table's row was written for an earlier photo of this name: confirm its plot"
    ),
    "lost_plot": _plot("layout", "it was moved to {0}, which is not in the layout"),
    "mixed_photos": _plot(
        "layout",
        "it adds up photos of {0} and of {1}. Leave some out, or confirm their plot in the page",
    ),
    "shared_photo": _plot(
        "layout",
        "the same picture is also given for plot {0}, as {1}. Leave that copy out, or choose this "
        "photo's plot",
    ),
    "undated": _plot("date", "its photos have no date, and may be of several visits: give one"),
    "mixed_dates": _plot(
        "date", "by their clock or earlier folders its photos are of {0} and of {1}"
    ),
    "duplicate": _file("a duplicate of {0}, so it adds nothing to the totals"),
    "unread_pages": _file("only the first of its {0} pages is counted"),
    "missing_photos": _file("{0} of {1} images are missing or failed"),
    "unreadable": _file("{0}", usable=False),
    "no_photo": _file("it has no photo", usable=False),
    "not_counted": _file("none of its images was counted", usable=False),
    "only_duplicates": _file("its photo is a duplicate of {0}", usable=False),
    "no_imagery": _file("no imagery", usable=False),
    "no_polygon": _file("it has no polygon", usable=False),
    "all_inset": _file("the inset leaves nothing of it", usable=False),
    # An earlier release's note that no code fits.
    "earlier_heads": _heads("{0}"),
    "earlier_area": _area("scale", "{0}"),
}


class Reason(msgspec.Struct, frozen=True, array_like=True):
    code: str
    values: tuple[str | int | float, ...] = ()
    photo: str = ""  # in a plot's row: the photo that it is of

    @property
    def kind(self) -> Kind:
        return KINDS[self.code]

    @property
    def about(self) -> About:
        return self.kind.about

    def __str__(self) -> str:
        sentence = self.kind.sentence.format(*self.values)
        return f"{self.photo}: {sentence}" if self.photo else sentence


def because(code: str, *values: str | int | float) -> Reason:
    assert code in KINDS, code
    return Reason(code, values)


@lru_cache(20_000)  # each table and page asks again
def note_of(reasons: tuple[Reason, ...]) -> str:
    return "; ".join(map(str, reasons))


def without(reasons: Iterable[Reason], *remedies: Remedy) -> tuple[Reason, ...]:
    return tuple(x for x in reasons if x.kind.settled_by not in remedies)
