"""What the page shows of a task. Fields whose names end in Html are safe to insert as markup."""

import shlex
from collections import Counter
from dataclasses import asdict
from typing import Any

from nbgrader.api import Comment, Grade, Gradebook
from sqlalchemy import select

from mha_grader._handback.pages.display import full_name, paragraphs, with_code
from mha_grader._handback.pages.markdown import answer_html, comment_html, prose_html
from mha_grader._marking.actions import Offer, offers
from mha_grader._marking.desk import ClassSnapshot, Submission
from mha_grader._marking.evidence import copies, pasted_pictures, shortened
from mha_grader._marking.queues import DOUBTS, OpenTasks, Task
from mha_grader._marking.saving import MarkBoxes
from mha_grader._model.history import HistoryEntry, HistoryEvent, histories, history_of
from mha_grader._model.master import Part
from mha_grader._model.outcome import Status
from mha_grader._model.reasons import Reason
from mha_grader._model.rubric import Rubric

Json = dict[str, Any]
_MOST_COMMENTS = 40


class Views:
    def __init__(self, snapshot: ClassSnapshot, gradebook: Gradebook, *, names: bool) -> None:
        self._snapshot, self._gradebook, self._names = snapshot, gradebook, names
        self.waiting = OpenTasks(snapshot, gradebook)

    def progress(self) -> Json:
        snapshot = self._snapshot
        queues = [
            {"id": part.id, "title": part.title, "of": len(snapshot.in_order(part))}
            for part in snapshot.master.parts
            if part.written
        ]
        queues.append({"id": DOUBTS, "title": "Needs a person"})
        return {
            "queues": [
                queue | {"left": len(self.waiting.open(str(queue["id"])))} for queue in queues
            ],
            "ungraded": sum(s.status is Status.UNGRADED for s in snapshot.everyone),
            "submissions": len(snapshot.submissions),
        }

    def task(self, task: Task, identical: list[Task]) -> Json:
        submission = self._snapshot[task.key]
        shown = {
            "key": task.key,
            "part": task.part,
            "label": self._label(submission),
            "submission": submission.id,
            "flagged": submission.id in self.waiting.flagged,
            "repairsHtml": list(map(with_code, submission.outcome.repairs)),
        }
        if not task.part:
            return shown | self._whole(submission)
        part = self._snapshot.part(task.part)
        twins = [{"key": t.key} | self._boxes(self._snapshot[t.key], part).state for t in identical]
        return shown | self._part(submission, part) | {"identical": twins}

    def _whole(self, submission: Submission) -> Json:
        reasons = self.waiting.reasons.get(Task(submission.key), [])
        parts = self._snapshot.master.parts if submission.id else []
        history = history_of(self._gradebook, submission.id)
        names, diffs = copies(self._snapshot, submission)
        offered = [Offer("choose", f"Grade {name}", name) for name in names if diffs]
        offered += offers(self._snapshot, submission, reasons)
        return {
            "title": "The whole submission",
            "reasonsHtml": self._reasons(submission, reasons),
            "offers": list(map(asdict, offered)),
            "differences": diffs,
            "rubrics": {
                p.id: self._snapshot.rubric(self._gradebook, p).version for p in parts if p.written
            },
            "parts": [
                self._scores(self._boxes(submission, part))
                | {
                    "settles": self.waiting.concerns_whole(submission, part),
                    "waits": Task(submission.key, part.id) in self.waiting.reasons,
                }
                for part in parts
            ],
            "history": [_told(entry, titled=True) for entry in history],
        }

    def _part(self, submission: Submission, part: Part) -> Json:
        snapshot, boxes = self._snapshot, self._boxes(submission, part)
        typed = submission.outcome.answers.get(part.answer, "")
        cell = next((c for c in snapshot.master.cells if c.name == part.answer), None)
        score = next(score for score in submission.standing.parts if score.part == part)
        model = cell.solution if cell else ""
        history = list(map(_told, boxes.history))
        if boxes.unrecorded:
            history.append(_told(boxes.unrecorded))
        shown = self._scores(boxes) | {
            "reasonsHtml": self._reasons(submission, self.waiting.questions(submission, part)),
            "promptHtml": snapshot.prompts.get(part.answer) or snapshot.prompts.get(part.id, ""),
            "typed": shortened(typed),
            "numbersHtml": prose_html(score.numbers) if score.numbers else "",
            "checkHtml": paragraphs(score.result.message) if score.result else "",
            "model": model,
            "takesComment": boxes.takes_comment,
            "comments": self._comments(part),
            "history": history,
        }
        if not part.written:
            return shown
        return shown | {
            "answerHtml": answer_html(shortened(typed)),
            "pictures": pasted_pictures(snapshot, submission, typed),
            "modelHtml": prose_html(model),
            "rubric": rubric_view(snapshot.rubric(self._gradebook, part)),
        }

    def listing(self, queue: str) -> list[Json]:
        """Return a row for every answer or submission of a queue, so that one can be reopened."""
        snapshot, open_now = self._snapshot, self.waiting.reasons
        if queue == DOUBTS:
            why = {key: list[str]() for key in snapshot.submissions}
            for task, reasons in open_now.items():
                why[task.key] += [reason.text for reason in reasons]
            rows = sorted(snapshot.submissions.values(), key=lambda s: not why[s.key])
            return [self._row(s, "", " ".join(why[s.key])) for s in rows]
        part, history = snapshot.part(queue), histories(self._gradebook, snapshot.assignment)
        query = select(Grade.notebook_id, Grade.manual_score, Grade.auto_score)
        query = query.where(Grade.cell_id == snapshot.graded_cells.get(part.id))
        grades = {row.notebook_id: row for row in self._gradebook.db.execute(query)}
        listed = []
        for submission in (s for s in snapshot.in_order(part) if s.id in grades):
            _, given, automatic = grades[submission.id]
            last = [e for e in history[submission.id] if e.part == part.id and e.who][-1:]
            who = (
                last[0].who if last and given is not None and last[0].marking.score == given else ""
            )
            row = self._row(submission, part.id, submission.outcome.answers.get(part.answer, ""))
            listed.append(row | {"score": automatic if given is None else given, "who": who})
        return listed

    def _row(self, submission: Submission, part: str, text: str) -> Json:
        label = self._label(submission)
        return {"key": submission.key, "part": part, "label": label, "text": text[:200]}

    def _boxes(self, submission: Submission, part: Part) -> MarkBoxes:
        return MarkBoxes(self._snapshot, self._gradebook, submission, part)

    def _scores(self, boxes: MarkBoxes) -> Json:
        part = boxes.part
        about = {"part": part.id, "title": part.title, "points": part.points}
        return about | {"automatic": boxes.automatic, "saved": boxes.state}

    def _label(self, submission: Submission) -> str:
        standing = submission.standing
        if not self._names:
            return f"Submission {submission.key[:5]}"
        name = full_name(standing)
        return name if name == standing.id else f"{name} ({standing.id})"

    def _reasons(self, submission: Submission, reasons: list[Reason]) -> list[str]:
        student = shlex.quote(submission.standing.id) if self._names else "STUDENT"
        return [with_code(r.text.replace(" STUDENT`", f" {student}`")) for r in reasons]

    def _comments(self, part: Part) -> list[str]:
        """Return each paragraph that any marker has written for this part, the most used first."""
        cell = self._snapshot.commented_cells.get(part.answer)
        written = self._gradebook.db.scalars(select(Comment.manual_comment).filter_by(cell_id=cell))
        uses = Counter(p.strip() for text in written if text for p in text.split("\n\n"))
        return [text for text, _ in uses.most_common(_MOST_COMMENTS) if text]


def rubric_view(rubric: Rubric) -> Json:
    items = [asdict(item) | {"textHtml": comment_html(item.text)} for item in rubric.items]
    return {"version": rubric.version, "items": items}


def _told(entry: HistoryEntry, *, titled: bool = False) -> Json:
    """Return a history entry as the page shows it."""
    text = str(entry)
    if titled and entry.is_decision and entry.part:
        text = f"{entry.subject.title}. {text}"
    elif not titled:
        text = text.removeprefix(f"{entry.subject.title}: ")
    is_timed = entry.event is not HistoryEvent.ELSEWHERE
    return {
        "time": entry.time.replace(" UTC", "Z").replace(" ", "T") if is_timed else "",
        "who": entry.who,
        "text": text[:1].upper() + text[1:],
        "comment": entry.marking.comment or "",
    }
