import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers import FIXTURES, field
from tests.shared import SHARED, needs_shared
from wheatdet.data.images import reading
from wheatdet.data.images.folders import walk
from wheatdet.data.images.reading import ImageError, read_scaled, upright_size

PICTURE = field((96, 64), 1)[0]
PIXELS = np.asarray(PICTURE)
# What a camera stores so that each EXIF orientation shows the picture upright.
STORED = {
    1: PIXELS,
    2: PIXELS[:, ::-1],
    3: PIXELS[::-1, ::-1],
    4: PIXELS[::-1],
    5: PIXELS.transpose(1, 0, 2),
    6: np.rot90(PIXELS, 1),
    7: PIXELS[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(PIXELS, -1),
}


def error_of(path, expected=PIXELS):
    return np.abs(read_scaled(path, 1).astype(int) - expected).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientations_by_content(tmp_path, format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    options = {} if format == "TIFF" else {"quality": 98}
    Image.fromarray(STORED[orientation]).save(tmp_path / "x.png", format, exif=exif, **options)
    assert upright_size(tmp_path / "x.png") == (96, 64)
    assert error_of(tmp_path / "x.png") < 4
    assert np.abs(read_scaled(tmp_path / "x.png", 0.5) - np.float32(PICTURE.reduce(2))).mean() < 5


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("CMYK", "tif")]
)
def test_colour_modes(tmp_path, mode, suffix):
    (PICTURE.quantize() if mode == "P" else PICTURE.convert(mode)).save(
        path := tmp_path / f"x.{suffix}"
    )
    assert error_of(path) < 5


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("grey", [False, True])
def test_deep_images(tmp_path, suffix, bits, grey):
    expected = PIXELS[..., 1:2] if grey else PIXELS
    values = (expected[..., ::-1] / 255 * (2**bits - 1)).round().astype(np.uint16)
    cv2.imwrite(path := tmp_path / f"x.{suffix}", values)
    assert error_of(path, expected) < 0.1


def test_heic():
    assert error_of(FIXTURES / "turned.heic") < 5


def test_transparent_pixels_are_blank_and_invalid():
    rgba = np.dstack([PIXELS, np.full((64, 96), 255, np.uint8)])
    rgba[:, :10, 3] = 0
    pixels, valid = reading.split_alpha(reading.to_rgb(Image.fromarray(rgba)))
    assert valid.sum() == 64 * 86 and (pixels[:, :10] == reading.PADDING_COLOUR).all()


@pytest.mark.parametrize(
    "name", ["x.jpg", "x.png", "x.tif", "x.webp", "deep.png", "deep.tif", "x.heic"]
)
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_truncated_images_are_errors(tmp_path, name, share):
    path = tmp_path / name
    if name.startswith("deep"):
        cv2.imwrite(path, PIXELS.astype(np.uint16) * 257)
    elif name != "x.heic":
        PICTURE.save(path)
    data = (FIXTURES / "turned.heic" if name == "x.heic" else path).read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(ImageError, match=name):
        read_scaled(path, 0.5)


def test_a_jpeg_that_was_cut_and_closed_again_is_an_error(tmp_path):
    field()[0].save(path := tmp_path / "x.jpg")
    path.write_bytes(path.read_bytes()[:8000] + b"\xff\xd9")
    for scale in (1, 0.25):
        with pytest.raises(ImageError, match="stops short"):
            read_scaled(path, scale)


def test_limits_are_checked_before_decoding(tmp_path):
    PICTURE.save(path := tmp_path / "x.jpg")
    data = bytearray(path.read_bytes())
    frame = data.index(b"\xff\xc0")
    data[frame + 5 : frame + 9] = (20000).to_bytes(2) * 2
    path.write_bytes(data)
    with pytest.raises(ImageError, match="300 megapixels"):
        upright_size(path)
    with path.open("r+b") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)
    with pytest.raises(ImageError, match="2 GiB"):
        upright_size(path)


def test_hidden_files_are_skipped(tmp_path):
    for name in ("a/b.jpg", "a/._b.jpg", "__MACOSX/a/b.jpg", ".cache/c.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert walk(tmp_path) == [tmp_path / "a" / "b.jpg"]


@needs_shared
def test_real_exif_files_agree():
    files = sorted((SHARED / "formats/exif/landscape").iterdir())
    views = np.float32([read_scaled(path, 0.05) for path in files])
    assert views.shape == (9, 60, 90, 3) and np.abs(views - views[1]).mean((1, 2, 3)).max() < 1.5
