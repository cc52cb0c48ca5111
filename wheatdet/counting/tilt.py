"""How far from straight down the camera pointed, where its tags say so."""

import json
import math
import re
import struct
from contextlib import suppress
from pathlib import Path

from PIL.ExifTags import Base

from wheatdet.counting.camera_tags import CameraTags, as_text
from wheatdet.counting.review.reasons import Reason, because

_MOST_DEGREES = 12  # from a given height, the middle of the photo then covers 7% more ground
_APPLE_NOTE, _APPLE_ACCELERATION = b"Apple iOS\0\0\1MM", (8, 10, 3)  # tag, type and count


def tilt_doubts(path: Path | None) -> list[Reason]:
    degrees = tilt_of(CameraTags.read(path))
    return [because("tilted", round(degrees, 1))] if degrees and degrees > _MOST_DEGREES else []


def tilt_of(tags: CameraTags) -> float | None:
    for source in (_gimbal, _survey_camera, _iphone, _field_book):
        if (degrees := source(tags)) is not None:
            return degrees
    return None


def _gimbal(tags: CameraTags) -> float | None:
    """DJI, Autel, Parrot and Skydio measure from the horizon, so -90 is straight down."""
    angles = [tags.xmp_number(rf"[\w-]+:Gimbal{x}Degree") for x in ("Pitch", "Roll", "Yaw")]
    pitches = (
        None
        if angles == [0, 0, 0]
        else angles[0],  # three zeros are angles that were not filled in
        tags.xmp_number("drone-parrot:CameraPitchDegree"),
        tags.xmp_number("drone-skydio:Pitch", after="drone-skydio:CameraOrientationNED"),
    )
    return next((abs((x + 270) % 360 - 180) for x in pitches if x is not None), None)


def _survey_camera(tags: CameraTags) -> float | None:
    """In Pix4D's tags, which senseFly, Sentera and older Autel drones write, 0 is straight down."""
    pitch = tags.xmp_number("Camera:Pitch")
    return None if pitch is None else _from_level(pitch, tags.xmp_number("Camera:Roll") or 0)


def _iphone(tags: CameraTags) -> float | None:
    """The maker's note has the pull of gravity, with z through the screen."""
    note = tags.exif.get(Base.MakerNote)
    if not isinstance(note, bytes) or not note.startswith(_APPLE_NOTE):
        return None
    with suppress(struct.error, ZeroDivisionError):
        for index in range(struct.unpack_from(">H", note, len(_APPLE_NOTE))[0]):
            *entry, offset = struct.unpack_from(">HHII", note, len(_APPLE_NOTE) + 2 + 12 * index)
            if tuple(entry) == _APPLE_ACCELERATION:
                parts = struct.unpack_from(">6i", note, offset)
                x, y, z = (parts[n] / parts[n + 1] for n in (0, 2, 4))
                return math.degrees(math.atan2(math.hypot(x, y), abs(z)))
    return None


def _field_book(tags: CameraTags) -> float | None:
    """Its comment has the phone's angles from 0 to 360, even if another camera took the photo."""
    text = as_text(tags.exif.get(Base.UserComment, ""))
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        comment = json.loads(text[text.index("{") :])
        trait = comment.get("observation_variable") or {}
        if not re.search(
            "usb|gopro|canon", trait.get("observation_variable_field_book_format", "")
        ):
            return _from_level(*(float(comment["rotation"][x]) for x in ("pitch", "roll")))
    return None


def _from_level(pitch: float, roll: float) -> float:
    upright = math.cos(math.radians(pitch)) * math.cos(math.radians(roll))
    return math.degrees(math.acos(abs(upright)))  # a picture of wheat is not of the sky
