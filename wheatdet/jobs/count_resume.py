"""Whether an earlier job in the results' folder is the one that is to be resumed."""

import json
from pathlib import Path

from wheatdet.data.tables.reading import has_columns, read_table
from wheatdet.errors import UserError
from wheatdet.jobs.count_plan import CountJob
from wheatdet.jobs.inputs import absolute

_AGAIN = "or start again with --overwrite."


def require_same_job(
    job: CountJob, files: list[Path], saved: dict[str, object], settings: dict[str, object]
) -> list[str]:
    """Returns notes for the user."""
    now = json.loads(json.dumps(settings))
    if changed := [name for name in now if saved.get(name) != now[name]]:
        raise UserError(
            f"Cannot resume: the {', '.join(changed)} changed since the job began. "
            f"Use the same ones, {_AGAIN}"
        )
    given, present = [Path(absolute(x)) for x in job.paths], set(map(absolute, files))
    gone = [path for path in _counted(job.out / "counts.csv") if absolute(path) not in present]
    for path in gone:
        if not any(map(Path(absolute(path)).is_relative_to, given)):
            raise UserError(
                f"Cannot resume: the job in {job.out} counted {path}, which is not among these "
                f"inputs. Give the same inputs, choose another --out, {_AGAIN}"
            )
    return [f"Counted earlier, but no longer among the inputs: {path}." for path in gone]


def _counted(table: Path) -> list[Path]:
    columns: dict[str, tuple[str, ...]] = {"image": (), "heads": ()}
    if not (table.is_file() and has_columns(table, columns)):
        return []
    rows = zip(*map(read_table(table, columns).text, columns), strict=True)
    # A name that is not valid text was written with escapes, and cannot be compared.
    return [Path(x.partition("#page=")[0]) for x, heads in rows if heads and "\\udc" not in x]
