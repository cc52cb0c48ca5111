"""The reasons behind the notes of 0.1.0 and 0.2.0, which stored them as sentences."""

import re

from wheatdet.counting.review.reasons import Reason, because

_CODES = {
    "no_heads": "no heads were found",
    "few_heads": "only one or two heads",
    "unlike_wheat": "the picture is unlike wheat",
    "near_threshold": r"(\d+) detections are near",
    "no_scale_fits": "no scale fits",
    "coarse": r"at about ([\d.]+) mm per pixel",
    "no_frame": "no sampling frame",
    "frame_outside": "part of the frame is outside",
    "frame_shape": r"the frame's sides are as 1 to ([\d.]+), which does not fit (\S+) m",
    "cropped": "it was cropped",
    "resized": "it is taken to be resized",
    "odd_shape": "its shape is not a camera's",
    "digital_zoom": r"its digital zoom of ([\d.]+)",
    "unread_pages": r"only the first of its (\d+) pages",
    "missing_photos": r"(\d+) of (\d+) images are missing",
    "no_imagery": "no imagery",
    "no_polygon": "it has no polygon",
    "all_inset": "the inset leaves",
}
_OF_THE_JOB = re.compile("a duplicate of|at this scale the heads are")  # worked out anew


def reasons_in(note: str, area_note: str = "", sized: bool = False) -> tuple[Reason, ...]:
    """If the heads' size on the ground is known, as `sized` says, it is judged anew."""
    reasons: list[Reason] = []
    for part in filter(None, note.split("; ")):
        if _OF_THE_JOB.match(part) or (sized and part.startswith("the heads look far")):
            continue
        known = ((code, x) for code, text in _CODES.items() if (x := re.match(text, part)))
        if found := next(known, None):
            reasons.append(because(found[0], *map(_value, found[1].groups())))
        elif share := re.match(r"only (\d+)% of it|a frame encloses (\d+)%", part):
            code = "partly_imaged" if share[1] else "unused_frame"
            reasons.append(because(code, int(share[1] or share[2]) / 100))
        elif part.startswith("the picture is"):
            reasons += map(because, re.findall("blurred|dark|overexposed", part))
        else:
            of_the_area = part in area_note or "this scale" in part or "have no scale" in part
            reasons.append(because("earlier_area" if of_the_area else "earlier_heads", part))
    return tuple(reasons)


def _value(text: str) -> str | int | float:
    return int(text) if text.isdigit() else text if "x" in text else float(text)
