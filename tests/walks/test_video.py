"""`iphone.mov` slides over `field((192, 400), 4)` by 4 pixels a frame, and from the 20th frame on
keeps every fourth. FFmpeg wrote it as an iPhone would: HEVC, 10-bit HLG, turned, and dated."""

import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.helpers import field
from tests.walks.strips import HEIGHT, cut, film
from wheatdet.errors import UserError
from wheatdet.walks import container, video
from wheatdet.walks.frames import chosen_frames

IPHONE = Path(__file__).with_name("iphone.mov")


def times_of(path):
    with video.opened(path) as opened:
        return list(opened.times())


def chosen(path):
    with video.opened(path) as opened:
        return list(chosen_frames(opened))


def test_a_phones_frames_are_upright_and_are_found_again_at_a_varying_rate():
    numbers, ground = [*range(20), *range(20, 40, 4)], np.asarray(field((192, 400), 4)[0])
    assert times_of(IPHONE) == [round(x * 1000 / 30) for x in numbers]
    with video.opened(IPHONE) as opened:
        for number in (24, 0, 36, 7, 19):
            opened.go_to(round(number * 1000 / 30))
            green, truth = opened.pixels()[..., 1], ground[4 * number : 4 * number + 128, :, 1]
            assert np.corrcoef(green.ravel(), np.rot90(truth, -1).ravel())[0, 1] > 0.9


def test_the_day_is_the_phones_own_and_not_greenwichs(tmp_path):
    assert container.read_header(IPHONE).taken == "2026-06-16"
    (other := tmp_path / "a.mp4").write_bytes(IPHONE.read_bytes().replace(b"+1300", b"     "))
    assert container.read_header(other).taken in ("2026-06-15", "2026-06-16")  # by the time zone
    assert container.read_header(film(tmp_path / "undated.mp4", [0])).taken == ""


@pytest.mark.parametrize("fault", ["empty", "playlist", "cut", "no index", "zeros"])
def test_a_damaged_file_is_refused(tmp_path, fault):
    data = IPHONE.read_bytes()
    faulty = {
        "empty": b"",
        "playlist": b"ffconcat version 1.0\nfile other.mov\n",
        "cut": data[:-200],
        "no index": data[: data.index(b"moov") - 4],
        "zeros": data[:5000] + bytes(3000) + data[8000:],
    }
    (path := tmp_path / "a.mov").write_bytes(faulty[fault])
    with pytest.raises(UserError, match=r"a\.mov: .*(not an MP4|cut short|damaged)"):
        times_of(path)
    assert not container.is_a_moment(path) or fault == "zeros"


def test_a_long_video_is_refused_unread(tmp_path):
    data = bytearray(IPHONE.read_bytes())
    struct.pack_into(">I", data, data.index(b"tkhd") + 24, 2**31)
    (path := tmp_path / "a.mov").write_bytes(data)
    with pytest.raises(UserError, match="limit of 15 minutes"), video.opened(path):
        pass


def test_few_frames_cover_the_ground_whatever_the_halts_and_steps_back(tmp_path):
    tops = np.interp(range(130), [0, 40, 60, 80, 129], [0, 900, 900, 400, 1500]).astype(int)
    frames = chosen(film(tmp_path / "a.mp4", tops))
    own = [tops[round(x.time * 0.03)] for x in frames]
    assert own[0] < 20 and own[-1] > 1450
    assert min(np.diff(own)) > 0 and max(np.diff(own)) < 0.65 * HEIGHT
    assert len(frames) <= 11 and {x.track for x in frames} == {0}
    assert [x.pose.shift.imag for x in frames] == pytest.approx(own, abs=15)


def test_the_sharpest_frames_are_chosen(tmp_path):
    pictures = [cv2.blur(cut(10 * n), (1, 9)) if n % 9 else cut(10 * n) for n in range(91)]
    numbers = [round(x.time * 0.03) for x in chosen(film(tmp_path / "a.mp4", pictures))]
    assert len(numbers) > 4 and not any(x % 9 for x in numbers)


def test_a_blink_is_bridged_but_other_ground_is_another_track(tmp_path):
    black = [np.zeros_like(cut(0))] * 2
    pictures = [*range(0, 300, 20), *black, *range(340, 600, 20), *range(1400, 1800, 10)]
    frames = chosen(film(tmp_path / "a.mp4", pictures))
    assert [x.track for x in frames] == [int(x.time >= 1000) for x in frames]
    assert frames[-1].track == 1
