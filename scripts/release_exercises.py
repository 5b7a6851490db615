"""Make the answer-free notebooks in lessons/ from the masters in solutions/."""

from pathlib import Path

from mha_grader._bundle.notebooks import built_in_exercises

LESSONS = Path(__file__).resolve().parent.parent / "lessons"

if __name__ == "__main__":
    for name, content in built_in_exercises().items():
        (LESSONS / name).write_bytes(content)
        print(f"Wrote lessons/{name}")
