import hashlib
import io
import random
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wheatdet.data.sources import download

CONTENT = random.Random(0).randbytes(50_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        first = int(self.headers["Range"][6:-1]) if server.ranges else 0
        server.starts.append(first)
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", str(len(server.data) - first))
        self.end_headers()
        self.wfile.write(server.data[first : server.cut])


@pytest.fixture
def server(monkeypatch):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("gwhd_2021/images/a.png", CONTENT)
        archive.writestr("../../escaped.txt", "x")
    with HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.data, local.cut, local.ranges, local.starts = data.getvalue(), None, True, []
        url, checksum = f"http://127.0.0.1:{local.server_port}/x.zip", hashlib.md5(local.data)
        served = replace(
            download.ARCHIVES["gwhd2021"], url=url, size=len(local.data), md5=checksum.hexdigest()
        )
        monkeypatch.setitem(download.ARCHIVES, "gwhd2021", served)
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_download_is_finished(cli, server, tmp_path, ranges):
    server.cut, server.ranges = 20_000, ranges
    command = ("data", "download", "gwhd2021", "--out", tmp_path / "data")
    assert "again to continue" in cli(*command, status=2)
    assert not (tmp_path / "data/gwhd_2021").exists()
    server.cut = None
    assert "CC BY 4.0" in cli(*command)
    assert server.starts == [0, 20_000 * ranges]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files == [tmp_path / "data/gwhd_2021/images/a.png"] and files[0].read_bytes() == CONTENT


def test_a_wrong_checksum_leaves_nothing(cli, server, tmp_path):
    server.data = server.data[::-1]
    assert "checksum" in cli("data", "download", "gwhd2021", "--out", tmp_path, status=2)
    assert not list(tmp_path.iterdir())
