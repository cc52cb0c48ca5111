"""What a photo's tags say of its scale and its tilt."""

import json
import struct

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from tests.helpers import SQUARE, field
from wheatdet.counting.camera import focal_length_px
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat, QuadratSize
from wheatdet.counting.sources import Photo
from wheatdet.counting.tilt import tilt_doubts
from wheatdet.models.model_file import read_model

EQUIVALENT = {Base.FocalLengthIn35mmFilm: 24}
ONE_INCH = EQUIVALENT | {Base.FocalLength: 8.8}
PLANE = {Base.FocalPlaneXResolution: 920 / 8.8, Base.FocalPlaneResolutionUnit: 4}


def tagged(folder, tags=None, xmp="", image=None, size=(64, 48), name="a.jpg"):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags or {})
    packet = f"<x:xmpmeta><rdf:Description {xmp}</rdf:Description></x:xmpmeta>".encode()
    (image or Image.new("RGB", size)).save(folder / name, exif=exif, xmp=packet, quality=92)
    return folder / name


def field_book(pitch, roll, kind="photo"):
    comment = {
        "observation_variable": {"observation_variable_field_book_format": kind},
        "rotation": {"yaw": 140.0, "pitch": pitch, "roll": roll},
    }
    return {Base.UserComment: b"ASCII\0\0\0" + json.dumps(comment).encode()}


def iphone(x, y, z):
    table = struct.pack(">HHHIIHHIII", 2, 1, 9, 1, 14, 8, 10, 3, 44, 0)
    vector = struct.pack(">6i", x, 100, y, 100, z, 100)
    return {Base.MakerNote: b"Apple iOS\0\0\1MM" + table + vector}


@pytest.mark.parametrize("size", [(1368, 912), (1216, 912), (1368, 770), (912, 1216)])
@pytest.mark.parametrize(
    ("tags", "xmp", "focal"),
    [
        (ONE_INCH, "", 912),
        (EQUIVALENT | {Base.FocalLength: 16}, "", 912),
        (ONE_INCH | PLANE, "", 920),
        (EQUIVALENT, 'drone-dji:CalibratedFocalLength="917.5">', 917.5),
        ({}, "><drone-dji:CalibratedFocalLength>917.5</drone-dji:CalibratedFocalLength>", 917.5),
        (ONE_INCH, 'drone-dji:CalibratedFocalLength="0.000000">', 912),
    ],
)
def test_every_shape_from_a_3_to_2_sensor_has_its_focal_length(tmp_path, size, tags, xmp, focal):
    found = focal_length_px(tagged(tmp_path, tags, xmp, size=size))
    assert found == (pytest.approx(focal, rel=0.002), [])


@pytest.mark.parametrize("size", [(4096, 3072), (4096, 2730), (4096, 2304)])
@pytest.mark.parametrize("millimetres", [4.3, 8.8, 12.3])
def test_every_shape_from_a_4_to_3_sensor_has_its_focal_length(tmp_path, size, millimetres):
    path = tagged(tmp_path, EQUIVALENT | {Base.FocalLength: millimetres}, size=size)
    assert focal_length_px(path) == (pytest.approx(24 / 43.27 * 5120, rel=0.002), [])


def test_a_length_in_pixels_that_an_editor_left_stale_is_a_doubt(tmp_path):
    focal, (doubt,) = focal_length_px(tagged(tmp_path, ONE_INCH | PLANE, size=(684, 456)))
    assert focal == pytest.approx(456, rel=0.002)
    assert (doubt.reason.code, doubt.factor) == ("resized", pytest.approx(2, rel=0.02))


@pytest.mark.parametrize(
    ("tags", "xmp", "degrees"),
    [
        ({}, 'drone-dji:GimbalPitchDegree="-45.00">', 45),
        ({}, "><drone-dji:GimbalPitchDegree>-60</drone-dji:GimbalPitchDegree>", 30),
        ({}, "drone:GimbalPitchDegree='+0.00'>", 90),
        ({}, 'drone-dji:GimbalPitchDegree="-89.90" drone-dji:GimbalRollDegree="+180.00">', None),
        ({}, 'drone-dji:GimbalPitchDegree="-90" drone-dji:FlightPitchDegree="-25">', None),
        (
            {},
            " ".join(f'drone-dji:Gimbal{x}Degree="+0.00"' for x in ("Pitch", "Roll", "Yaw")),
            None,
        ),
        ({}, 'drone-dji:GimbalPitchDegree="n/a">', None),
        ({}, 'Camera:Pitch="-88" drone-parrot:CameraPitchDegree="-88">', None),
        ({}, "><drone-parrot:CameraPitchDegree>-70.0</drone-parrot:CameraPitchDegree>", 20),
        ({}, '><drone-skydio:CameraOrientationNED drone-skydio:Pitch="-50"/>', 40),
        ({}, '><drone-skydio:VehicleOrientationNED drone-skydio:Pitch="-5"/>', None),
        ({}, 'Camera:Pitch="2" Camera:Roll="-3">', None),
        ({}, 'Camera:Pitch="0" Camera:Roll="-2500/100">', 25),
        (field_book(354, 5), "", None),
        (field_book(320, 0), "", 40),
        (field_book(0, 35), "", 35),
        (field_book(320, 0, "gopro"), "", None),
        (field_book("level", None), "", None),
        (iphone(5, -8, -99), "", None),
        (iphone(0, -70, -70), "", 45),
        ({Base.MakerNote: iphone(0, -70, -70)[Base.MakerNote][:50]}, "", None),
        ({Base.UserComment: b"{rotation"}, "", None),
        ({}, "", None),
    ],
)
def test_a_tilt_is_read_from_each_maker_s_tags(tmp_path, tags, xmp, degrees):
    found = [(x.code, *x.values) for x in tilt_doubts(tagged(tmp_path, tags, xmp))]
    assert found == ([("tilted", degrees)] if degrees else [])


@pytest.mark.parametrize(
    ("ground", "flagged"),
    [
        (GroundScale(height_m=0.17), True),
        (GroundScale(gsd_mm=0.3), True),
        (GroundScale(area_m2=0.037), True),
        (GroundScale(quadrat_m=QuadratSize.parse(0.13)), False),
        (GroundScale(), False),
    ],
)
def test_a_tilt_matters_only_where_the_area_is_the_photo_s(tmp_path, demo_model, ground, flagged):
    xmp = 'drone-dji:GimbalPitchDegree="-45.00">'
    photo = Photo(tagged(tmp_path, EQUIVALENT, xmp, field((640, 640), 20)[0]))
    frame = Quadrat.of_user(SQUARE) if ground.quadrat_m else None
    count = HeadCounter(read_model(demo_model)).count(photo, ground, frame)
    assert ("tilted" in [x.code for x in count.reasons]) == flagged
