"""Write the class report."""

from argparse import ArgumentParser

from mha_grader._commands import add_assignment


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)


def run(assignment: str) -> None:
    from mha_grader._handback.pages.text import counted
    from mha_grader._handback.report.writing import write_report
    from mha_grader._model.course import Course

    path, waiting = write_report(Course.open(), assignment)
    print(f"Wrote {path}\nOpen it in a browser. It names students, so keep it from the class.")
    if waiting:
        print(f"Waiting for a person: {counted(len(waiting), 'submission')}. It says what to do.")
