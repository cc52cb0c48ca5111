"""A folder's log, in whichever format it was stored. Opening changes no file."""

from contextlib import suppress
from pathlib import Path

from wheatdet.files import replace
from wheatdet.outputs.ledger import JOURNAL
from wheatdet.results.log import SPARE, Log

_SIGN = f"{JOURNAL}/settings.json"  # of formats 1 and 2


def holds_count(root: Path) -> bool:
    with suppress(OSError):
        return any((root / x).is_file() for x in (SPARE, f"{JOURNAL}/0.jsonl", _SIGN))
    return False


def is_earlier(root: Path) -> bool:
    return (root / _SIGN).is_file() and not (root / SPARE).exists()


def open_log(root: Path) -> Log:
    if not is_earlier(root):
        return Log(root)
    from wheatdet.results.migrations import format1, format2, format2_files

    stored = format1.read(root) if format1.is_format1(root) else format2_files.read(root)
    return Log(root, format2.as_lines(root, stored))


def adopt(log: Log) -> None:
    """Write it in today's format. The earlier files stay, in a folder of their own."""
    journal = log.root / JOURNAL
    if (log.root / _SIGN).is_file():
        (kept := journal / "earlier").mkdir(exist_ok=True)
        if is_earlier(log.root):
            for path in journal.glob("[0-9]*.jsonl"):
                (kept / path.name).write_bytes(path.read_bytes())
        log.mend()
        for path in journal.glob("[1-9]*.jsonl"):
            path.unlink()
        for name in ("results.json", "job.json", "settings.json"):
            if (journal / name).exists():
                replace(journal / name, kept / name)
    log.mend()
