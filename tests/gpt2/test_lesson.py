"""The optional section of lesson 5, run on the real model, does what its prose says."""

import nbformat
import pytest

from mha_core import analysis, gpt2
from tests.support.paths import REPOSITORY

LESSON = REPOSITORY / "lessons" / "05_real_model.ipynb"


@pytest.mark.gpt2
def test_the_optional_cells_do_what_the_lesson_says(model, capsys):
    cells = nbformat.read(LESSON, as_version=4).cells
    optional = [cell for cell in cells if "needs-network" in cell.metadata.get("tags", [])]
    recording = gpt2.recording()
    names = {"ablation": recording.ablation, "induction": recording.scores["induction"]}
    for cell in [next(cell for cell in cells if cell.id == "imports"), *optional]:
        exec(cell.source.replace("DOWNLOAD = False", "DOWNLOAD = True"), names)
    printed = capsys.readouterr().out
    assert "0 heads ablated: ' sock'" in printed
    assert "5 heads ablated: '\\n'" in printed

    for word, quoted in {" tea": (0.82, 0.95), " smiled": (0.26, 0.84)}.items():
        p = {name: row[word] for name, row in names["copying"].items()}
        assert (p["none"], p["five"]) == pytest.approx(quoted, abs=0.006)
        assert p["twenty"] < p["none"] < p["brakes"] < p["both"]
        assert p["both"] - p["five"] < (p["brakes"] - p["none"]) / 3


@pytest.mark.gpt2
def test_the_last_task_weakens_head_5_5_without_silencing_it(model, capsys):
    cells = {cell.id: cell.source for cell in nbformat.read(LESSON, as_version=4).cells}
    answer = cells["own-stronger-explained"].split("```python")[1].split("```")[0]
    exec(answer, {"gpt2": gpt2, "analysis": analysis, "model": model})
    intact, ablated = map(float, capsys.readouterr().out.split())
    assert 0.1 < ablated < intact - 0.1
