"""The command line. Each command imports its work only when it runs, so `--help` is quick."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from wheatdet import __version__
from wheatdet.cli import calibrate, count, data, doctor, evaluate, export, grid, page, select, train
from wheatdet.errors import explain

app = App(
    name="wheatdet",
    help="Count wheat heads in photos and orthomosaics, and train the detectors that do it.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    result_action="return_value",
)
app.command(page.app, sort_key=-1)
app.command(count.count, sort_key=0)
app.command(count.report, sort_key=0.5)
app.command(grid.grid, sort_key=1)
app.command(select.select, sort_key=2)
app.command(calibrate.calibrate, sort_key=3)
app.command(train.train, sort_key=4)
app.command(evaluate.evaluate, sort_key=5)
app.command(evaluate.compare, sort_key=6)
app.command(data.app)
app.command(export.export, sort_key=7)
app.command(export.pack, sort_key=8)
app.command(doctor.doctor, sort_key=9)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a file name must not end a job
    # This process is the command's own. These are remarks on files' tags, which change no count.
    warnings.filterwarnings("ignore", module="PIL|pyogrio|rasterio")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] != ["train"]:
        # Before NumPy loads: on a busy computer its threads make small products many times slower.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.exit(run(arguments))


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status."""
    try:
        if arguments[:1] == ["train"]:  # Hydra's grammar, not flags
            return train.train(*arguments[1:])
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not (message := str(error) if isinstance(error, CycloptsError) else explain(error)):
            raise
    print(f"Error: {message}", file=sys.stderr)
    return 2
