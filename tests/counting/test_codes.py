import numpy as np
import pytest
import zxingcpp
from PIL import Image

from tests.helpers import field
from wheatdet.data.images.codes import read_codes


@pytest.fixture(scope="module")
def canopy():
    return field((1000, 750), 40)[0].resize((4000, 3000))


@pytest.mark.parametrize("kind", ["QRCode", "DataMatrix", "Code128"])
@pytest.mark.parametrize(("module", "place"), [(2, (0, 0)), (3, (3100, 2700)), (12, (900, 500))])
def test_a_tag_of_any_size_is_read(canopy, tmp_path, kind, module, place):
    code = zxingcpp.create_barcode("AYT_101", getattr(zxingcpp.BarcodeFormat, kind))
    (image := canopy.copy()).paste(Image.fromarray(np.array(code.to_image(scale=module))), place)
    image.save(tmp_path / "a.jpg", quality=92)
    assert read_codes(tmp_path / "a.jpg") == ["AYT_101"]


@pytest.mark.parametrize("size", [(2400, 1800), (2400, 10), (2400, 20), (1, 1)])
def test_a_blank_picture_has_none(tmp_path, size):
    Image.new("RGB", size).save(tmp_path / "a.png")
    assert read_codes(tmp_path / "a.png") == []
