"""What a photo says of its plot and date. Who took it, and where, is never read out."""

import json
from contextlib import suppress

import msgspec
from PIL import Image
from PIL.ExifTags import IFD, Base


class Tags(msgspec.Struct, frozen=True, omit_defaults=True):
    taken: str = ""  # the day, by the camera's clock
    plot: str = ""  # these two are from Field Book's EXIF comment
    trait: str = ""


def read_tags(image: Image.Image) -> Tags:
    if image.format == "PNG" and "exif" not in image.info:  # looking further decodes it
        return Tags()
    exif, said = image.getexif(), {}
    tags = {**exif, **exif.get_ifd(IFD.Exif)}
    taken = str(tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTimeDigitized) or "")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        comment = tags[Base.UserComment]
        text = comment.decode(errors="replace") if isinstance(comment, bytes) else str(comment)
        text = text.replace("\0", "")
        values = json.loads(text[text.index("{") :])
        said["plot"] = str(values["observation_unit"]["observation_unit_db_id"])
        said["trait"] = str(values["observation_variable"]["observation_variable_name"])
    return Tags(taken[:10].replace(":", "-"), **said)
