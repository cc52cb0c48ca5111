import io
import signal
import socket

import openpyxl
import pytest
from PIL import Image

from tests.helpers import finish, rows, write_field, write_text


def opened(server):
    (count,) = server.call("start")["counts"]
    return f"results/{count['id']}"


def test_only_the_user_s_own_tab_is_answered(serve, trial):
    server = serve()
    results, port = opened(server), server.origin.rpartition(":")[2]
    assert server.origin.startswith("http://127.0.0.1:") and len(server.token) >= 32
    assert server.request(f"/?token={server.token}", Cookie="")[0] == 200
    for path in ("/", "/main.js", "/api/start", f"/api/{results}/files/counts.csv"):
        assert server.request(path)[0] == 200
        for headers in (
            {"Cookie": ""},
            {"Cookie": f"wheatdet{port}=é"},
            {"Host": f"example.invalid:{port}"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert server.request(path, **headers)[0] == 403, headers


def test_no_other_file_is_served_or_written(serve, trial, tmp_path):
    secret = write_text(tmp_path / "secret.csv", "secret")
    (trial / "link.csv").symlink_to(secret)
    server = serve()
    for name in (
        "../secret.csv",
        "%2e%2e/secret.csv",
        str(secret),
        "link.csv",
        ".journal/job.json",
    ):
        assert server.request(f"/api/{opened(server)}/files/{name}")[0] == 404
    assert server.request("/../server.py")[0] == 404
    batch = server.call("batch", {})["batch"]
    for name, status in (("a.jpg", 200), ("a.jpg", 400), ("../../x.jpg", 400)):
        assert server.request(f"/api/upload?name={batch}/{name}", b"x", "PUT")[0] == status
    item = server.call(f"{opened(server)}/overview")["items"][0]
    write_field(tmp_path / item["name"], seed=99)
    assert "has changed" in server.call(f"{opened(server)}/pictures/{item['key']}")["problem"]


def test_an_edit_survives_a_kill_and_reaches_the_downloads(serve, trial):
    server = serve()
    item = server.call(f"{opened(server)}/overview")["items"][0]
    picture = f"{opened(server)}/pictures/{item['key']}"
    assert Image.open(io.BytesIO(server.request(f"/api/{picture}/0/1/0")[1])).size == (128, 512)
    add = {"action": "add", "box": [300, 300, 310, 310]}
    assert "version" in server.call(picture, add, status=400)["error"]
    server.call(picture, add | {"version": server.call(picture)["version"]})
    server.kill()

    server = serve()
    assert server.call(picture)["item"]["heads"] == item["heads"] + 1
    book = server.request(f"/api/{opened(server)}/files/results.xlsx")[1]
    row = dict(
        zip(*list(openpyxl.load_workbook(io.BytesIO(book))["Plots"].values)[:2], strict=True)
    )
    assert (row["heads"], row["model_heads"]) == (item["heads"] + 1, item["heads"])
    server.call(f"{opened(server)}/reverse", {"number": server.call(picture)["history"]["undo"]})
    server.process.send_signal(signal.SIGINT)
    finish(server.process, 130)
    assert int(rows(trial / "plots.csv")[0]["heads"]) == item["heads"]


def test_a_stopped_count_continues(serve, demo, demo_model, tmp_path):
    server = serve()
    form = {
        "photos": [str(demo / "images")],
        "out": str(tmp_path / "out"),
        "model": str(demo_model),
    }
    results = f"results/{server.call('count', form)['id']}"
    while server.call(results)["job"].get("title") != "Counting":
        pass
    stopped = server.call(f"{results}/stop", {})
    assert stopped["job"]["state"] == "stopped" and not stopped["finished"]
    server.kill()
    server = serve()
    server.call(f"{results}/jobs/update", {})
    assert server.finished_job(results)["state"] == "done"
    assert len(rows(tmp_path / "out/counts.csv")) == 72


@pytest.mark.parametrize("port", ["taken", 70000])
def test_a_port_that_cannot_be_used(cli, port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1] if port == "taken" else port
        assert "--port" in cli("app", "--port", port, "--no-browser", status=2)


def test_the_sample_counts(serve, tmp_path):
    server = serve()
    found = server.call("preview", server.call("sample", {}) | {"out": str(tmp_path / "out")})
    assert (
        sum(bool(x[1]) for x in found["layout"]["photos"]) == 12 and not (tmp_path / "out").exists()
    )
    assert all(200 < x["density"] < 700 and not x["note"] for x in found["pictures"])
