"""The masters in a course that has none of our configuration."""

import json
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory
from nbgrader.validator import Validator

from mha_core import InputError
from mha_grader._secret import course_secret, secret_above
from tests.exercises.corpus import RIGHT
from tests.support.notebooks import answer_cells, blank, master, solved
from tests.support.paths import activated_path

pytestmark = pytest.mark.slow

NOISY = """
import logging, sys, warnings
logging.basicConfig()
check = grade = "mine"
def e_real():
    print("hm", file=sys.stderr); warnings.warn("hm"); logging.error("hm")
    return 150_994_944, 704_643_072, 14 / 3
"""
MIXED = {
    "e_real": NOISY,
    "e_posed": "e_posed = 3 * 8192**2, 8 * 8192**2, 8 / 3",
    "e_cache": "n = mha_core.kv_cache_bytes(8192, 64, 4096, h_kv=8, layers=80)\ne_cache = n // 2",
    "b_simulation": "def b_simulation(*args): return 1, 2",
    "d_writes": answer_cells(blank("selftest"))["d_writes"].source,
}


@pytest.fixture(autouse=True)
def activated(monkeypatch):
    monkeypatch.setenv("PATH", activated_path())


def write(notebook, folder, name):
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / f"{name}.ipynb")


def autograde(root, assignment, notebook):
    write(master(assignment), root / "source" / assignment, assignment)
    write(notebook, root / "submitted" / "ada" / assignment, assignment)
    api = NbGraderAPI(CourseDirectory(root=str(root), course_id="stock"))
    api.config.Execute.timeout = 300
    for step in (api.generate_assignment(assignment), api.autograde(assignment, "ada")):
        assert step["success"], step
    with api.gradebook as book:
        grades = book.find_submission_notebook(assignment, assignment, "ada").grades
        return {g.name: g.score / g.max_score for g in grades if g.name.startswith("test_")}


def test_selftest_gets_the_right_points_and_feedback_holds_no_key(tmp_path):
    shares = autograde(tmp_path, "selftest", solved("selftest", **MIXED))
    lost = {name: share for name, share in shares.items() if share != 1}
    assert lost == pytest.approx(
        {"test_e_posed": 2 / 3, "test_e_cache": 0, "test_b_simulation": 0, "test_d_writes": 0}
    )
    assert (tmp_path / ".mha_secret").exists()
    graded = nbformat.read(tmp_path / "autograded" / "ada" / "selftest" / "selftest.ipynb", 4)
    outputs = json.dumps([cell.get("outputs") for cell in graded.cells])
    assert "W_O is not counted" in outputs
    assert "not judged yet" in outputs
    assert not any(text in outputs for text in ("268435456", "268,435,456", "Traceback"))
    assert "MARK SCHEME" not in json.dumps(graded)


def test_implement_in_torch_gets_every_point(tmp_path):
    (answer,) = (answer for answer in RIGHT if answer.name.startswith("float32 tensors"))
    shares = autograde(tmp_path, "implement", solved("implement", **answer.sources))
    assert list(shares.values()) == [1] * 7


def test_validate_fails_the_cells_whose_visible_check_fails(tmp_path):
    write(solved("selftest", **MIXED), tmp_path / "work", "selftest")
    report = Validator().validate(str(tmp_path / "work" / "selftest.ipynb"))
    failed = {cell["source"].split('"')[1]: cell["raw_error"] for cell in report["failed"]}
    assert failed.keys() == {"b_simulation", "d_writes", "e_cache"}
    assert "A library did the work" in failed["e_cache"]


def test_graders_that_race_agree_on_one_secret(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(course_secret, [tmp_path] * 32))) == 1
    assert [path.name for path in tmp_path.iterdir()] == [".mha_secret"]


def test_a_student_cannot_hand_in_the_secret(tmp_path):
    folder = tmp_path / "autograded" / "ada" / "selftest"
    folder.mkdir(parents=True)
    (folder / ".mha_secret").write_text("chosen", encoding="utf-8")
    (tmp_path / "gradebook.db").touch()
    assert secret_above(folder) == course_secret(tmp_path) != b"chosen"


def test_an_empty_secret_is_refused(tmp_path):
    (tmp_path / ".mha_secret").touch()
    with pytest.raises(InputError, match="Delete it"):
        course_secret(tmp_path)
