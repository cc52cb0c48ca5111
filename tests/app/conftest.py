import json
import os
import shutil
import signal
import time
import urllib.error
import urllib.request
from contextlib import suppress

import pytest

from tests.app.firefox import Firefox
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


def program(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        if os.environ.get("WHEATDET_REQUIRE_BROWSER"):
            pytest.fail(f"{names[0]} is not on the PATH")
        pytest.skip(f"needs {names[0]} on the PATH")
    return path


@pytest.fixture
def ogrinfo():
    return program("ogrinfo")


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as own:
        yield own


@pytest.fixture(scope="module")
def chromium(playwright):
    path = program("chromium", "chromium-browser")
    with playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]) as browser:
        yield browser


@pytest.fixture
def firefox(tmp_path):
    with Firefox(program("firefox-esr", "firefox"), tmp_path / "firefox") as browser:
        yield browser


@pytest.fixture
def window(request, chromium):
    """Opens windows that share nothing. No script may fail, or fetch from elsewhere."""
    faults = []

    def watch(page):
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "request", lambda x: x.url.startswith(("http://127.0.0.1", "data:")) or faults.append(x)
        )

    def open_one():
        size = {"width": 1280, "height": 720}
        context = chromium.new_context(viewport=size)
        request.addfinalizer(context.close)
        context.set_default_timeout(60_000)
        context.on("page", watch)
        return context.new_page()

    yield open_one
    assert not faults


@pytest.fixture
def page(window):
    return window()
