import csv
import os

import pytest

from mha_grader._cli import main
from mha_grader._demo.students import invented_class
from tests.pages.reading import select
from tests.support.installed import built_wheels, install, output_of
from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Run from the instructor's wheel alone, by someone whose settings name a real gradebook."""
    wheel = built_wheels(tmp_path_factory)["mha_grader"]
    commands = install(tmp_path_factory.mktemp("installed"), wheel)
    here, home = tmp_path_factory.mktemp("here"), tmp_path_factory.mktemp("home")
    (home / ".jupyter").mkdir()
    (home / ".jupyter" / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.db_url = {f'sqlite:///{home}/real.db'!r}", encoding="utf-8"
    )
    (home / "tmp").mkdir()
    personal = {"JUPYTER_CONFIG_DIR": str(home / ".jupyter"), "TMPDIR": str(home / "tmp")}
    # The library that matches similar answers imports matplotlib, which keeps a cache of fonts.
    personal["MPLCONFIGDIR"] = str(tmp_path_factory.mktemp("matplotlib"))
    personal |= {"HOME": str(home), "PATH": os.defpath}
    return here, home, output_of(commands / "mha-grade", "demo", cwd=here, env=personal)


def grades(here, assignment):
    with (here / "mha-demo" / f"{assignment}-grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(
    ("assignment", "full"),
    [("selftest", "40"), ("implement", "20"), ("investigate", "40"), ("rebuild", "20")],
)
def test_each_invented_student_gets_what_they_deserve(demo, assignment, full):
    rows = grades(demo[0], assignment)
    wanted = {
        "aargmax": ("graded", full),
        "ddropout": ("graded", "0"),
        "ggradient": ("absent", ""),
        "iinduction": ("unreadable", ""),
        "kkeys": ("needs a person", ""),
    }
    assert {name: (rows[name]["status"], rows[name]["total"]) for name in wanted} == wanted
    assert rows["hhull"]["status"] == rows["jjacobian"]["status"] == "graded after repair"
    for student in invented_class():
        if student.slips and rows[student.id]["total"]:
            assert 0 < float(rows[student.id]["total"]) < float(full)


@pytest.mark.parametrize("assignment", ["selftest", "implement"])
def test_the_grades_are_those_of_the_first_release(demo, assignment):
    released = REPOSITORY / "tests/promises/released/1.0.0" / f"{assignment}-grades.csv"
    with released.open(encoding="utf-8-sig") as file:
        before = {row["student_id"]: row for row in csv.DictReader(file)}
    for student, row in grades(demo[0], assignment).items():
        assert row["status"] == before[student]["status"]
        for column in ("points_so_far", "total"):
            wanted = float(before[student][column] or "nan")
            assert float(row[column] or "nan") == pytest.approx(wanted, abs=0.005, nan_ok=True)


def test_lateness_costs_points_unless_an_extension_covers_it(demo):
    rows = grades(demo[0], "selftest")
    assert {name for name, row in rows.items() if float(row["late_penalty"] or 0)} == {"fflops"}
    assert rows["eeinsum"]["status"] == "unmarked"


def test_it_prints_the_grades_and_ends_with_where_the_results_are(demo):
    here, _, printed = demo
    (ada,) = (line for line in printed.splitlines() if "Ada Argmax" in line)
    assert ada.split()[2:] == ["40", "graded", "20", "graded"] * 2
    assert printed.count("unreadable") == 4 and "…" not in printed  # whole, in 80 columns
    paths = [here / line.strip() for line in printed.splitlines() if line.startswith("  mha-demo")]
    assert [path.suffix for path in paths if path.is_file()] == [".csv"] * 4 + [".html"] * 8
    for report in paths[-4:]:
        assert select(report.read_text(encoding="utf-8"), ".mistake .share")[0] == "5 of 10 (50%)"


def test_it_touches_nothing_outside_its_folder(demo):
    here, home, _ = demo
    assert [path.name for path in here.iterdir()] == ["mha-demo"]
    assert {path.name for path in home.rglob("*")} == {".jupyter", "nbgrader_config.py", "tmp"}


def test_it_never_overwrites_a_folder(tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    assert main(["demo", str(tmp_path)]) == 1
    assert "Name a new folder" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
