"""What the server keeps of an assignment between requests.

Marks are never kept. They are read for each request, since other markers change them too.
"""

import hashlib
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from nbgrader.api import Gradebook
from sqlalchemy.exc import DatabaseError

from mha_core import InputError
from mha_grader._handback.pages.markdown import released_prompts
from mha_grader._model.course import CONFIG_FILE, Course
from mha_grader._model.gradebook import cell_ids, prepare, take_turn
from mha_grader._model.holds import holds
from mha_grader._model.marks import MarkedVersion, marked_versions
from mha_grader._model.master import Part
from mha_grader._model.outcome import Outcome, Status
from mha_grader._model.reasons import Reason
from mha_grader._model.record import CollectionRecord, record_path
from mha_grader._model.rubric import Rubric, stored_rubrics
from mha_grader._model.standing import Standing, standings
from mha_grader._release.plan import PLAN_FILE

_MOST_WORDS = 2000


@dataclass(frozen=True)
class Submission:
    key: str  # stands for the student on the page, and names nobody
    standing: Standing  # its scores may be out of date
    outcome: Outcome
    marked: MarkedVersion
    holds: list[Reason]

    @property
    def id(self) -> str:
        """The id of its SubmittedNotebook, or "" if there is nothing to mark."""
        return self.standing.submission_id


def key_of(student: str) -> str:
    """Return the key that stands for a student on the page."""
    return hashlib.sha256(student.encode(errors="replace")).hexdigest()[:16]


class ClassSnapshot:
    """What is known of a class that only collecting, grading or editing the master can change."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.master, self.everyone = standings(course, assignment)
        self.record = CollectionRecord.read(course, assignment)
        self.parts = {part.id: part for part in self.master.parts}
        with course.gradebook() as gradebook:
            take_turn(gradebook, assignment)
            prepare(gradebook)
            gradebook.db.commit()
            known = marked_versions(course, gradebook, assignment)
            held = holds(course, gradebook, assignment)
            self.graded_cells, self.commented_cells = cell_ids(gradebook, assignment)
        self.submissions: dict[str, Submission] = {}
        for standing in (s for s in self.everyone if s.status is not Status.EXCUSED):
            student, key = standing.id, key_of(standing.id)
            if standing.was_graded:
                outcome = Outcome.read(course.notebook("autograded", assignment, student))
                found = outcome or Outcome(), known.get(student, MarkedVersion())
                self.submissions[key] = Submission(key, standing, *found, held.get(student, []))
            elif student in held:
                self.submissions[key] = Submission(
                    key, standing, Outcome(), MarkedVersion(), held[student]
                )
        self.submissions = dict(sorted(self.submissions.items()))
        self._same: dict[str, dict[str, list[str]]] = {}
        self._orders: dict[Part, list[Submission]] = {}

    @cached_property
    def prompts(self) -> dict[str, str]:
        return dict(released_prompts(self.master))

    def __getitem__(self, key: str) -> Submission:
        if key not in self.submissions:
            raise InputError(
                "This submission was removed, or has no up-to-date grade. "
                f"Run `mha-grade autograde {self.assignment}`, then reload this page."
            )
        return self.submissions[key]

    def part(self, name: str) -> Part:
        if name not in self.parts:
            raise InputError(f"The master has no part {name!r} now. Reload this page.")
        return self.parts[name]

    def in_order(self, part: Part) -> list[Submission]:
        """Return the submissions that can be marked for this part, with like answers together."""
        if part not in self._orders:
            found = [s for s in self.submissions.values() if s.id and not s.outcome.unreadable]
            order = like_together([s.outcome.answers.get(part.answer, "") for s in found])
            self._orders[part] = [found[place] for place in order]
        return self._orders[part]

    def same_answers(self, part: str) -> dict[str, list[str]]:
        """Map each key to the keys of all who gave the same answer and had the same numbers."""
        if part not in self._same:
            place, same = list(self.parts).index(part), {}
            groups: dict[tuple[str, str], list[str]] = {}
            for key, submission in self.submissions.items():
                score = submission.standing.parts[place]
                same[key] = groups.setdefault((plain(score.answer), score.numbers), [])
                same[key].append(key)
            self._same[part] = same
        return self._same[part]

    def rubric(self, gradebook: Gradebook, part: Part) -> Rubric:
        """Return the part's stored rubric, or else the master's.

        A course that an earlier version graded has none stored until its first mark.
        """
        stored = stored_rubrics(gradebook, self.assignment).get(part.id)
        return stored or Rubric(part.points).following(self.master, part)


class Desk:
    """One assignment's snapshot and gradebook, which all requests share."""

    def __init__(self, folder: Path, assignment: str) -> None:
        self._folder, self.assignment = folder, assignment
        self._reading, self._open = threading.Lock(), ExitStack()
        self._snapshot: ClassSnapshot | None = None
        self._times: list[int] = []

    def snapshot(self, *, afresh: bool = False) -> ClassSnapshot:
        """Return the snapshot, made again if the master, the record or the settings changed."""
        with self._reading:
            old = self._snapshot
            if old and not afresh and self._file_times(old.course) == self._times:
                return old
            self._snapshot, course = None, Course.open(self._folder)
            course.require_ours(self.assignment, "Formgrader")
            course.share_due_dates()
            self._times = self._file_times(course)
            snapshot = ClassSnapshot(course, self.assignment)
            if not old or old.course.coursedir.db_url != course.coursedir.db_url:
                # The engine is reused, since compiling nbgrader's queries is what takes time.
                self._gradebook = self._open.enter_context(course.gradebook())
                self._gradebook.close()
            self._snapshot = snapshot
            return snapshot

    def _file_times(self, course: Course) -> list[int]:
        master = course.notebook("source", self.assignment)
        settings = course.root / CONFIG_FILE, course.root / PLAN_FILE
        paths = master, record_path(course, self.assignment), *settings
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[Gradebook]:
        """Yield the gradebook, then commit and close it.

        No connection is left open, since gradebook.db may be replaced by a backup.
        """
        gradebook = self._gradebook
        try:
            if writing:
                take_turn(gradebook, self.assignment)
            yield gradebook
            gradebook.db.commit()
        except DatabaseError as error:
            raise InputError(
                f"The gradebook cannot be used: {error.orig}. Try again. If it goes on, check "
                "that you may write to gradebook.db and its folder, and that the disk has room."
            ) from None
        finally:
            gradebook.close()


class Desks:
    """The assignments of the course that nbgrader would work on, if it were run in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._desks: dict[str, Desk] = {}

    def __getitem__(self, assignment: str) -> Desk:
        return self._desks.setdefault(assignment, Desk(self._folder, assignment))

    def first_assignment(self) -> str:
        course = Course.open(self._folder)
        if not (names := marked_here(course)):
            raise InputError("Nothing has been graded yet. Run `mha-grade autograde` first.")
        return names[0]


def marked_here(course: Course) -> list[str]:
    """Return our assignments in which something has been autograded."""
    names = course.assignments()
    return [
        name for name in names if course.is_ours(name) and course.students_in("autograded", name)
    ]


def plain(answer: str) -> str:
    """Return the answer with its spacing evened out. Answers that are then equal share a mark."""
    return " ".join(answer.split())


def like_together(answers: list[str]) -> list[int]:
    """Return the answers' indices, ordered so that each is followed by the one most like it.

    Likeness is the cosine between two answers' sets of words, in which rare words count for more.
    """
    places: dict[str, list[int]] = {}
    for place, answer in enumerate(answers):
        places.setdefault(plain(answer), []).append(place)
    texts = sorted(places, key=lambda text: -len(places[text]))
    words = [set(re.findall(r"\w+", text.casefold())) for text in texts]
    common = Counter(word for text in words for word in sorted(text)).most_common(_MOST_WORDS)
    columns = {word: column for column, (word, _) in enumerate(common)}
    vectors = np.zeros((len(texts), len(common)), np.float32)
    for row, text in enumerate(words):
        vectors[row, [columns[word] for word in text & columns.keys()]] = 1
    vectors *= np.log([1 + len(texts) / count for _, count in common], dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    likeness = vectors @ vectors.T
    order, current = [], 0
    for _ in texts:
        order += places[texts[current]]
        likeness[:, current] = -1
        current = int(likeness[current].argmax())
    return order
