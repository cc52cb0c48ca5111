"""Twelve rules that hold after any sequence of a breeder's steps. The numbers below are theirs.

1. A counted photo keeps its row until --overwrite, even if its file has gone.
2. Its date, plot and figures change only by a step that names it, or changes what it rests on.
3. A path's spelling, the working folder, file times and the order of arrival change no figure.
4. Several resumes, or a kill and a resume, give the tables of one run. Two reports are the same.
5. A picture adds to the totals once. A copy changes no figure, and hides no edit or exclusion.
6. An edit follows its picture, and reaches no other. Undo restores figures and reasons.
7. A reason goes only when what it is about has changed. A check settles only those about heads.
8. A plot's figure is the sum of its photos, in every output. Dates and sites are never pooled.
9. A plot is failed on a date only if its own site was photographed then.
10. No output disappears because an option was left out. No byte that the user wrote is lost.
11. After damage the figures are the same, or the command refuses and changes no file.
12. A download from the page equals a fresh report with the layout that the page shows.

WHEATDET_SEQUENCES sets how many are tried, and WHEATDET_SEED which.
"""

import csv
import io
import os
import shutil
import tempfile
import zipfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from itertools import count
from pathlib import Path

import python_calamine
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.helpers import FIXTURES, contents, rows, write_text
from tests.season import world
from tests.season.world import Oracle
from wheatdet.app import work
from wheatdet.app.views import Views
from wheatdet.cli import run
from wheatdet.errors import UserError
from wheatdet.jobs.edit import Change, edit
from wheatdet.results.count_results import CountResults

MODEL = FIXTURES / "format1.safetensors"
PLOTS = [(site, plot) for site in ("North", "South") for plot in ("101", "102", "103")]
ENGINE = world.Engine()
picks = st.integers(0, 1000)
has_files = precondition(lambda self: self.files)
has_rows = precondition(lambda self: self.oracle.rows)


def pick(items, index):
    return (items := list(items))[index % len(items)]


class Season(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.home, self.oracle, self.numbers = self.top / "trial", Oracle(), count(1)
        self.files, self.archive, self.copied = {}, {}, set()
        self.day, self.genotypes, self.overlays = 1, {}, False
        self.earlier, self.earlier_plots, self.remarks = {}, Counter(), []

    def teardown(self):
        os.chdir(self.top.parent)
        shutil.rmtree(self.top)

    @initialize(
        start=st.sampled_from(["empty", "empty", "0.2.0", "0.2.0, archived", "0.1.0"]),
        plots=st.lists(st.sampled_from(PLOTS), min_size=1, max_size=3),
    )
    def begin(self, start, plots):
        (self.home / "photos").mkdir(parents=True)
        os.chdir(self.home)
        shutil.copy(MODEL, "model.safetensors")
        self.start = start
        if start != "empty":
            self.unpack(*(("format1", "counted") if start == "0.1.0" else ("format2", "season")))
        self.change_layout(0)
        for plot in plots:
            self.add(plot, False)
        self.resume("photos", True, False)

    def unpack(self, release, name):
        with zipfile.ZipFile(FIXTURES / f"{release}_folders.zip") as archive:
            archive.extractall(
                members=[x for x in archive.namelist() if x.startswith((f"{name}/", "photos/"))]
            )
        shutil.move(name, "r")
        Path("photos/South/103_b.jpg").unlink(missing_ok=True)  # it is unreadable
        self.earlier = {x["image"]: x for x in rows("r/counts.csv") if x["heads"]}
        self.overlays = True
        if release == "format2":
            for x in (x for x in rows("r/plots.csv") if x["heads"]):
                self.earlier_plots[x["site"], x["plot"], x["date"]] = int(x["heads"])
        if "archived" in self.start:
            shutil.rmtree("photos")
            Path("photos").mkdir()

    # What happens to the photos

    @rule(plot=st.sampled_from(PLOTS), with_date=st.booleans())
    def add(self, plot, with_date):
        number = next(self.numbers)
        dated = f"_{self.date}" if with_date else ""
        self.put(f"photos/{plot[0]}/{plot[1]}_n{number}{dated}.jpg", number)

    @has_files
    @rule(index=picks)
    def copy(self, index):
        path = pick(self.files, index)
        self.put(
            f"{path[:-4]} - Copy n{next(self.numbers)}.jpg",
            self.files[path],
            Path(path).read_bytes(),
        )
        self.copied.add(self.files[path])

    @has_files
    @rule(
        index=picks,
        plot=st.sampled_from(["101", "102", "103"]),
        into=st.sampled_from(["", "kept/"]),
    )
    def rename_or_move(self, index, plot, into):
        if self.files[path := pick(self.files, index)] not in self.copied:
            new = f"photos/{path.split('/')[1]}/{into}{plot}_n{next(self.numbers)}.jpg"
            self.put(new, self.files.pop(path), Path(path).read_bytes())
            Path(path).unlink()

    @has_files
    @rule(index=picks, tags=st.booleans())
    def touch_or_tag(self, index, tags):
        path = Path(pick(self.files, index))
        path.write_bytes(world.retagged(path.read_bytes()) if tags else path.read_bytes())
        os.utime(path, (index, index + next(self.numbers) * 1000))

    @has_files
    @rule(index=picks)
    def replace(self, index):
        if self.files[path := pick(self.files, index)] not in self.copied and "2026" not in path:
            self.put(path, next(self.numbers))

    @has_files
    @rule(index=picks)
    def put_away(self, index):
        path = pick(self.files, index)
        if "2026" not in path or any(x.seed == self.files[path] for x in self.oracle.rows):
            self.archive[path] = (self.files.pop(path), Path(path).read_bytes())
            Path(path).unlink()

    @precondition(lambda self: self.archive)
    @rule(index=picks)
    def bring_back(self, index):
        path = pick(self.archive, index)
        self.put(path, *self.archive.pop(path))

    @rule(alone=st.booleans())
    def move_the_folder(self, alone):
        if alone:  # beside another trial's layout
            other = write_text(self.top / "other/layout.csv", "site,plot,genotype", "North,101,X")
            self.command("report", "r")
            shutil.move("r", other.with_name("r"))
            self.command("report", other.with_name("r"))
            shutil.move(other.with_name("r"), "r")
            self.check()
        elif any(self.files.get(x.path) == x.seed for x in self.oracle.rows):
            self.resume("photos", False, False)
            self.home = self.home.rename(self.top / f"trial {next(self.numbers)}")
            os.chdir(self.home)
            self.resume("photos", False, False)

    @rule(turn=st.integers(0, 2))
    def change_layout(self, turn):
        self.genotypes = {x: f"G{(n + turn) % 3}" for n, x in enumerate(PLOTS)}
        lines = (f"{site},{plot},{x}" for (site, plot), x in self.genotypes.items())
        write_text(Path("layout.csv"), "site,plot,genotype", *lines)

    # Commands

    @rule(
        spelling=st.sampled_from(["photos", "absolute", "../photos", "inside", "none"]),
        repeated=st.booleans(),
        next_day=st.booleans(),
    )
    def resume(self, spelling, repeated, next_day):
        date, options = self.date_option(), self.options() if repeated else []
        paths = {"absolute": [self.home / "photos"], "inside": ["."], "none": []}
        if spelling in ("../photos", "inside"):
            os.chdir("photos")
        self.command("count", *paths.get(spelling, [spelling]), *options, *date, "--resume")
        os.chdir(self.home)
        self.oracle.take(self.files, self.date)
        self.check()
        self.day += next_day

    @rule(after=st.integers(0, 2), look=st.booleans())
    def kill_and_resume(self, after, look):
        self.command("report", "r")
        for plot in PLOTS[after : after + 3]:
            self.add(plot, False)
        ENGINE.calls_left = after
        with suppress(world.Killed):
            self.command("count", "photos", *self.date_option(), "--resume")
        assert ENGINE.calls_left < 0
        ENGINE.calls_left = float("inf")
        if look:  # the earlier results stand
            self.command("report", "r")
            self.check()
        self.command("count", "photos", "--resume")
        self.oracle.take(self.files, self.date)
        self.check()

    @rule()
    def report(self):
        self.command("report", "r")
        before = contents(self.home / "r")
        self.command("report", "r")
        assert contents(self.home / "r") == before  # 4
        self.check()

    @rule()
    def ask_for_overlays(self):
        self.command("report", "r", "--overlays")
        self.overlays |= Path("r/overlays").exists()
        self.check()

    @precondition(lambda self: self.files and (not self.earlier or "archived" in self.start))
    @rule(anew=st.booleans())
    def count_again(self, anew):
        self.resume("photos", False, False)
        absent = {x.seed for x in self.oracle.rows} - set(self.files.values())
        left_out = {x["row"].seed for x in self.oracle.pictures() if x["excluded"]}
        if anew:
            self.command("count", "photos", *self.options(), "--overwrite")
            self.oracle.start_again(self.files, "")
            self.earlier, self.earlier_plots, self.overlays = {}, Counter(), False
        elif self.earlier or absent:
            if not self.earlier and absent <= left_out:  # they would lose their heads
                return
            before = contents(self.home)
            with suppress(UserError):
                work.recount(self.home / "r", None)
            assert contents(self.home) == before  # 1
        else:
            work.recount(self.home / "r", None)
        self.check()

    # A person's edits

    @has_rows
    @rule(
        index=picks,
        action=st.sampled_from(["add", "remove", "check", "exclude", "include", "plot", "undo"]),
        plot=st.sampled_from(PLOTS),
    )
    def correct(self, index, action, plot):
        row = pick(self.oracle.pictures(), index)["row"]
        results, edits = (
            CountResults.open(self.home / "r"),
            self.oracle.edits.setdefault(row.seed, []),
        )
        names = {Path(x.path).name for x in self.oracle.rows if x.seed == row.seed}
        subject = next(
            x
            for x, shown in results.summary().by_subject.items()
            if x.path.name in names and shown.date == row.date and not shown.duplicate_of
        )
        boxes, place = results.marks(subject).boxes, 8 * len(edits) % 160
        if (action == "undo" and not edits) or (action == "remove" and not len(boxes)):
            return
        box = boxes[0].tolist() if action == "remove" else (place + 5, 180, place + 11, 186)
        edit(results, subject, Change(action, box, plot=f"{plot[1]} ({plot[0]})"))
        edits.pop() if action == "undo" else edits.append((action, plot))

        shown = Views(results, set()).overview()["totals"]["heads"]
        work.tables(self.home / "r")
        downloads = contents(self.home / "r")
        genotypes = {(x["site"], x["plot"]): x["genotype"] for x in rows("r/plots.csv")}
        assert genotypes.items() <= self.last_read.items()  # the page only offers a changed layout
        assert f"{shown:,} visible heads" in self.command("report", "r")
        assert contents(self.home / "r") == downloads or self.last_read != self.genotypes  # 12
        self.check()

    @precondition(lambda self: (self.home / "r/corrections.csv").exists())
    @rule(mark=st.sampled_from(",;\t"), turned=st.booleans())
    def save_corrections_from_a_spreadsheet(self, mark, turned):
        text = (path := Path("r/corrections.csv")).read_text("utf-8-sig")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *lines = csv.reader(io.StringIO(text), delimiter=delimiter)
        self.remarks.append(remark := f"remark {next(self.numbers)}")
        lines = [[*x, remark if x is lines[0] else ""] for x in lines][:: -1 if turned else 1]
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=mark).writerows([[*header, f"why {len(header)}"], *lines])
        self.report()

    @rule(name=st.sampled_from(["counts.csv", "plots.csv"]))
    def save_a_table_from_a_spreadsheet(self, name):
        self.command("report", "r")
        current = (path := Path("r", name)).read_bytes()
        path.write_bytes(mine := current.replace(b",", b";"))
        assert self.refused("report", "r") and self.refused("count", "photos", "--resume")
        work.tables(self.home / "r")
        assert path.read_bytes() == mine  # 10
        assert path.with_stem(f"{path.stem} (2)").read_bytes() == current  # 12
        path.unlink()
        self.report()

    @rule(
        index=picks,
        how=st.sampled_from(["zeros", "cut", "deleted"]),
        at=picks,
        resume=st.booleans(),
    )
    def damage(self, index, how, at, resume):
        self.resume("photos", False, False)
        stored = sorted(
            x for x in (*Path("r/.journal").rglob("*"), Path("r/corrections.csv")) if x.is_file()
        )
        data = (path := pick(stored, index)).read_bytes()
        at = at * len(data) // 1001
        if path.suffix == ".csv" or how == "zeros":  # a person may delete its rows, or all of it
            path.write_bytes(data[:at] + bytes(64) + data[at + 64 :])
        else:
            path.write_bytes(data[:at]) if how == "cut" else path.unlink()
        if self.refused(*(("count", "photos", "--resume") if resume else ("report", "r"))):
            path.write_bytes(data)
        self.check()  # 11

    # Helpers

    @property
    def date(self):
        return f"2026-07-{self.day:02}"

    def put(self, path, picture, data=None):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data or world.photo(picture))
        self.files[path] = picture

    def options(self):
        return [
            "--gsd-mm",
            0.3,
            "--plots",
            self.home / "layout.csv",
            "--model",
            self.home / "model.safetensors",
        ]

    def date_option(self):
        is_new = set(self.files.values()) - {x.seed for x in self.oracle.rows}
        return ["--date", self.date] if is_new else []

    def command(self, *arguments, statuses=(0,)):
        out = ["--out", self.home / "r"] if arguments[0] == "count" else []
        with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
            self.status = run(list(map(str, [*arguments, *out])))
        assert self.status in statuses, said.getvalue()
        return said.getvalue()

    def refused(self, *arguments):
        before = contents(self.home)
        self.command(*arguments, statuses=(0, 2))
        assert self.status == 0 or contents(self.home) == before  # 11
        return self.status == 2

    def check(self):
        table, pictures = rows("r/counts.csv"), list(self.oracle.pictures())
        own = [x for x in table if x["image"] not in self.earlier]
        expected = sorted((Path(x.path).name, x.date) for x in self.oracle.rows)
        assert sorted((Path(x["image"]).name, x["date"]) for x in own) == expected  # 1, 2, 3
        for name, then in self.earlier.items():
            (now,) = (x for x in table if x["image"] == name)
            same = (
                ()
                if self.start == "0.1.0"
                else ("heads", "heads_per_m2", "plot", "date", "checked")
            )
            assert all(now[x] == then[x] for x in same)

        sums, visits = Counter(self.earlier_plots), {(x[0], x[2]) for x in self.earlier_plots}
        for picture in pictures:
            self.check_photo(picture, own)
            visits.add((picture["plot"][0], picture["row"].date))
            if not picture["excluded"]:
                sums[*picture["plot"], picture["row"].date] += picture["heads"]
        plots = rows("r/plots.csv")
        found = {(x["site"], x["plot"], x["date"]): x for x in plots}
        assert {x: int(y["heads"]) for x, y in found.items() if y["heads"]} == dict(sums)  # 5, 8
        assert {(site, date) for site, _, date in found} == visits and len(plots) == 3 * len(
            visits
        )  # 9
        assert all(x["genotype"] == self.genotypes[x["site"], x["plot"]] for x in plots)
        self.check_other_outputs(plots)
        self.last_read = self.genotypes

    def check_photo(self, picture, table):
        row = picture["row"]
        names = {Path(x.path).name for x in self.oracle.rows if x.seed == row.seed}
        lines = [x for x in table if Path(x["image"]).name in names and x["date"] == row.date]
        line, *others = (x for x in lines if "duplicate" not in x["note"])
        assert not others, Path("r/counts.csv").read_text()  # 5
        assert int(line["heads"]) == picture["heads"] and int(
            line["model_heads"]
        ) == world.heads_of(row.seed)  # 6
        assert line["plot"] == "{1} ({0})".format(*picture["plot"])
        assert (line["checked"] == "yes", line["status"] == "excluded") == (
            picture["checked"],
            picture["excluded"],
        )
        unsure = world.kind_of(row.seed) == world.UNSURE and not picture["checked"]
        assert ("weak" in line["note"]) == unsure  # 7
        if world.kind_of(row.seed) == world.GIANT and not picture["excluded"]:
            assert line["status"] == "review" and "scale" in line["note"]

    def check_other_outputs(self, plots):
        header, *lines = (
            python_calamine.load_workbook("r/results.xlsx")
            .get_sheet_by_name("Plots", load_merged_cells=False)
            .to_python()
        )
        assert [x[header.index("heads")] for x in lines] == [
            x["heads"] and int(x["heads"]) for x in plots
        ]  # 8
        files = {x.stem: rows(x) for x in Path("r/breedbase").iterdir()}
        assert files.keys() == {f"{x['site']}_{x['date']}" for x in plots}  # 10
        for plot in plots:
            values = dict(x.values() for x in files[f"{plot['site']}_{plot['date']}"])
            if plot["usable"] == "yes":
                assert abs(float(values[plot["plot"]]) - float(plot["heads_per_m2"])) < 0.06
            else:
                assert values[plot["plot"]] == "." and plot["status"] != "ok"
        assert Path("r/detections.csv").exists() and Path("r/report.html").exists()
        assert Path("r/overlays").exists() or not self.overlays  # 10
        assert all(x.encode() in Path("r/corrections.csv").read_bytes() for x in self.remarks)


def test_the_rules_hold_after_any_sequence(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wheatdet.counting.counter.engine_for", lambda *_: ENGINE)
    limits = settings(
        max_examples=int(os.environ.get("WHEATDET_SEQUENCES", 15)),
        stateful_step_count=30,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking takes hours; the steps are printed as they ran
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        seed(int(os.environ.get("WHEATDET_SEED", 0)))(Season), settings=limits
    )
