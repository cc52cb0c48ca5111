import hashlib
import io
import random
import threading
import zipfile
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wheatdet.data.sources import download

CONTENT = random.Random(0).randbytes(50_000)
PAGE = b"<html>Back soon</html>"


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and then right ones."""

    def do_GET(self):
        server, asked = self.server, int(self.headers["Range"][6:-1])
        answer, size = server.answers.pop(0) if server.answers else "right", len(server.data)
        server.starts.append(asked)

        def part(first, total=size):
            span = {"Content-Range": f"bytes {first}-{size - 1}/{total}"}
            return 206, span | {"Content-Length": size - first}, server.data[first:]

        status, headers, body = {
            "busy": (429, {"Retry-After": 17}, b""),
            "down": (503, {}, b""),
            "gone": (404, {}, b""),
            "page": (200, {"Content-Type": "text/html", "Content-Length": len(PAGE)}, PAGE),
            "page without headers": (200, {}, PAGE * 2000),
            "later part": part(asked + 10),
            "other file": (*part(asked, size + 1)[:2], PAGE),
            "earlier part": part(asked // 2),
            "whole": (200, {"Content-Length": size}, server.data),
            "whole, cut": (200, {"Content-Length": size}, server.data[:100]),
            "cut": (*part(asked)[:2], server.data[asked : asked + 4000]),
        }.get(answer, part(asked))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # a wrong answer is not read to its end
            self.wfile.write(body)


@pytest.fixture
def server(monkeypatch):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("gwhd_2021/images/a.png", CONTENT)
        archive.writestr("../../escaped.txt", "x")
    with HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.data, local.answers, local.starts, local.pauses = data.getvalue(), [], [], []
        url, checksum = f"http://127.0.0.1:{local.server_port}/x.zip", hashlib.md5(local.data)
        served = replace(
            download.ARCHIVES["gwhd2021"], url=url, size=len(local.data), md5=checksum.hexdigest()
        )
        monkeypatch.setitem(download.ARCHIVES, "gwhd2021", served)
        monkeypatch.setattr("tenacity.nap.time.sleep", local.pauses.append)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


@pytest.fixture
def fetch(cli, tmp_path):
    def run(status=0):
        said = cli("data", "download", "gwhd2021", "--out", tmp_path / "data", status=status)
        if not status:
            (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
            assert file == tmp_path / "data/gwhd_2021/images/a.png" and file.read_bytes() == CONTENT
        return said

    return run


def test_one_call_goes_on_while_it_makes_progress(server, fetch):
    server.answers = ["busy", *["cut", "down"] * 10]
    assert "CC BY 4.0" in fetch()
    assert server.starts == [4000 * (n // 2) for n in range(22)]
    assert server.pauses == [17] + [1] * 10


@pytest.mark.parametrize(
    "wrong", ["page", "page without headers", "later part", "other file", "whole, cut"]
)
def test_an_answer_that_adds_nothing_changes_no_byte(server, fetch, tmp_path, wrong):
    server.answers = ["cut", *[wrong] * 7]
    assert "Run the command again to continue" in fetch(status=2)
    assert server.pauses == [1, 2, 4, 8, 16, 32]
    (partial,) = (tmp_path / "data").iterdir()
    assert partial.read_bytes() == server.data[:4000]
    fetch()
    assert server.starts[-1] == 4000


@pytest.mark.parametrize("answer", ["whole", "earlier part"])
def test_a_server_may_send_more_than_was_asked_for(server, fetch, answer):
    server.answers = ["cut", answer]
    fetch()
    assert server.starts == [0, 4000]


def test_a_missing_file_is_not_waited_for(server, fetch):
    server.answers = ["gone"]
    assert "HTTP Error 404" in fetch(status=2) and server.starts == [0]


def test_a_wrong_checksum_leaves_nothing(server, fetch, tmp_path):
    server.data = server.data[:-1] + b"x"
    assert "has the wrong checksum" in fetch(status=2)
    assert not list((tmp_path / "data").iterdir())
