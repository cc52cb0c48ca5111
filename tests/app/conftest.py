import json
import os
import shutil
import signal
import time
import urllib.error
import urllib.request
from contextlib import suppress

import pytest

from tests.helpers import start, write_field, write_framed, write_text


class Server:
    def __init__(self, folder):
        self.process = start("app", folder, "--no-browser", env={"HOME": str(folder / "home")})
        self.process.stdout.readline()
        self.address = self.process.stdout.readline().strip()
        self.origin, _, self.token = self.address.partition("/?token=")

    def request(self, path, data=None, method=None, **headers):
        """The status and the body."""
        headers = {"Cookie": f"wheatdet{self.origin.rpartition(':')[2]}={self.token}"} | headers
        request = urllib.request.Request(self.origin + path, data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as answer:
                return answer.status, answer.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def call(self, path, values=None, status=200):
        code, body = self.request(
            f"/api/{path}", None if values is None else json.dumps(values).encode()
        )
        assert code == status, body
        return json.loads(body)

    def finished_job(self, results):
        while (job := self.call(results)["job"])["state"] == "running":
            time.sleep(0.05)
        return job

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def serve(tmp_path):
    servers = []
    yield lambda: servers.append(Server(tmp_path)) or servers[-1]
    for server in servers:
        server.kill()


@pytest.fixture
def trial(count, tmp_path):
    """Counted from the command line: three plots, the last without its frame."""
    for seed, plot in enumerate(("A1", "A2")):
        write_framed(tmp_path / f"in/{plot}_2026-06-15.jpg", seed=seed, colour=(30, 70, 200))
    write_field(tmp_path / "in/A3_<img src=x onerror=alert(1)>_2026-06-15.jpg", (640, 640), seed=5)
    write_text(tmp_path / "layout.csv", "plot,row,column", "A1,1,1", "A2,1,2", "A3,2,1", "<b>4,2,2")
    count("in", "--quadrat-m", 0.13, "--plots", "layout.csv")
    return tmp_path / "out"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        if os.environ.get("WHEATDET_REQUIRE_BROWSER"):
            pytest.fail("chromium is not on the PATH")
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page, faults = browser.new_context(viewport={"width": 1280, "height": 760}).new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "request", lambda x: x.url.startswith(("http://127.0.0.1", "data:")) or faults.append(x)
        )
        yield page
        browser.close()
    assert not faults
