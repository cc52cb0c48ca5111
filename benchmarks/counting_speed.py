"""`wheatdet count` with default settings against other detectors, and its start-up and memory."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import median

import wheatdet
from benchmarks.common import GWHD, MODEL, WHEATDET, cost_of
from benchmarks.headlines import record
from wheatdet.devices import usable_cores

_TORCHVISION = {"ssdlite320_mobilenet_v3_large": 40, "fasterrcnn_mobilenet_v3_large_fpn": 8}


def peer_seconds(python: str, name: str, images: int) -> float:
    script = Path(__file__).with_name("peers.py")
    return float(
        subprocess.check_output([python, script, name, GWHD / "images", str(images)]).split()[-1]
    )


def python_seconds(files: list[Path]) -> float:
    """For each of a loop's calls, which is how the peers are timed."""
    (model := wheatdet.load(MODEL)).count(files[0])
    return timeit.timeit(lambda: [model.count(x) for x in files], number=1) / len(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yolo-python", required=True, help="of an environment with ultralytics")
    parser.add_argument("--processor", help="its name; with it, the README's figures are recorded")
    parser.add_argument("--rounds", type=int, default=3, help="of wheatdet and YOLO26n, in turns")
    given = parser.parse_args()
    files = sorted((GWHD / "images").iterdir())
    with tempfile.TemporaryDirectory() as out:
        count = (*WHEATDET, "count", "--model", MODEL, "--out", out, "--overwrite")
        torch = cost_of(sys.executable, "-c", "import torch", repeats=3)
        one, usage = cost_of(*count, files[0], repeats=3), cost_of(*WHEATDET, "--help", repeats=3)
        rounds = [
            (cost_of(*count, GWHD / "images"), peer_seconds(given.yolo_python, "yolo", 150))
            for _ in range(given.rounds)
        ]
    print(f"import torch: {torch.seconds:.2f} s, {torch.megabytes:.0f} MB")
    for name, cost in (("one image from a cold start", one), ("--help", usage)):
        print(f"{name}: {cost.seconds:.2f} s, {cost.seconds / torch.seconds:.2f} times that import")
    ours, yolo = median(x.seconds / len(files) for x, _ in rounds), median(y for _, y in rounds)
    megabytes, ratios = rounds[0][0].megabytes, [y * len(files) / x.seconds for x, y in rounds]
    print(f"wheatdet, {len(files)} images: {1 / ours:.1f} a second, {megabytes:.0f} MB")
    print(f"wheatdet, in a Python loop: {1 / python_seconds(files[:150]):.1f} a second")
    print(f"Over YOLO26n in each round: from {min(ratios):.2f} to {max(ratios):.2f}")
    others = {name: peer_seconds(sys.executable, name, x) for name, x in _TORCHVISION.items()}
    for name, seconds in ({"yolo": yolo} | others).items():
        print(f"{name}: {1 / seconds:.1f} a second; wheatdet is {seconds / ours:.2f} times as fast")
    if given.processor:
        speed = {"photos_a_second": round(1 / ours, 1), "over_yolo": round(yolo / ours, 2)}
        record("speed", speed | {"processor": given.processor, "cores": usable_cores()})


if __name__ == "__main__":
    main()
