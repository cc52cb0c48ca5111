"""Firefox, driven over its own Marionette protocol: Playwright drives only a build of its own."""

import json
import os
import signal
import socket
import subprocess
import time

from tests.helpers import write_text


def waited_for(outcome, seconds=60):
    end = time.monotonic() + seconds
    while not (value := outcome()):
        assert time.monotonic() < end, "it did not happen"
        time.sleep(0.1)
    return value


class Firefox:
    def __init__(self, program, folder):
        self.downloads, self._profile = folder / "downloads", folder / "profile"
        self.downloads.mkdir(parents=True)
        settings = {
            "marionette.port": 0,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "network.proxy.type": 0,
        }
        lines = (f"user_pref({json.dumps(x)}, {json.dumps(y)});" for x, y in settings.items())
        write_text(self._profile / "user.js", *lines)
        self._command = [program, "--headless", "--marionette", "--profile", self._profile]

    def __enter__(self):
        self._process = subprocess.Popen(
            self._command,
            env=os.environ | {"HOME": str(self._profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            port = self._profile / "MarionetteActivePort"
            address = ("127.0.0.1", int(waited_for(lambda: port.exists() and port.read_text())))
            with socket.create_connection(address, 120) as connection:
                self._stream = connection.makefile("rwb")
            self._receive()
            self.call("NewSession", timeouts={"implicit": 60_000})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def call(self, command, **values):
        data = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self._stream.write(b"%d:%b" % (len(data), data))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert not error, error
        return answer.get("value")

    def find(self, xpath):
        """It waits for the element."""
        (element,) = self.call("FindElement", using="xpath", value=xpath).values()
        return element

    def click(self, xpath):
        self.call("ElementClick", id=self.find(xpath))

    def type(self, xpath, text):
        self.call("ElementClear", id=(element := self.find(xpath)))
        self.call("ElementSendKeys", id=element, text=str(text))

    def key(self, name):
        steps = [{"type": x, "value": name} for x in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))
