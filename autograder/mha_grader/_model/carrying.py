"""What becomes of a marker's work when its part is graded again.

It stays while the answer does, and follows the maximum. Otherwise it goes to the history, and
comes back with the answer. Where it is not clear which of these holds, a person is asked.
"""

from dataclasses import dataclass, field, replace

from mha_grader._model.basis import PartBasis
from mha_grader._model.history import Entry, Event, set_aside_for
from mha_grader._model.marks import Marking, Subject


@dataclass
class Carried:
    marking: Marking
    subject: Subject
    review: str = ""  # why a person must look at the marking
    entries: list[Entry] = field(default_factory=list)  # for the history


def carry(
    part: str,
    marking: Marking,
    was: PartBasis | None,
    now: Subject,
    same_files: bool,
    history: list[Entry],
) -> Carried:
    """`was.review` must be empty if a person has since dealt with it."""
    if was is None:
        unknown = f"{now.title} has marks or a comment, but which answer they are for is not known."
        carried = Carried(marking, now, unknown if marking else "")
    elif same_files or now.is_same_answer(was.subject):
        carried = _kept(part, marking, was, now)
    else:
        # A mark that was in doubt is no surer when this answer comes back.
        then = replace(was.subject, files="?") if was.review else was.subject
        entry = Entry(part, Event.ANSWER_CHANGED, marking, then, now.points)
        carried = Carried(Marking(), now, entries=[entry] if marking else [])

    if not carried.marking.counts and (earlier := set_aside_for(history, part, carried.subject)):
        entry = Entry(part, Event.RETURNED, earlier.marking, earlier.subject, now.points)
        comment = carried.marking.comment or entry.result.comment
        carried.marking = replace(entry.result, comment=comment)
        carried.entries.append(entry)
    return carried


def _kept(part: str, marking: Marking, was: PartBasis, now: Subject) -> Carried:
    then = was.subject
    if now.credit is None and now.answer in ("", then.answer):
        # A run that was cut short, or could not read the file, says nothing new of the answer.
        now = replace(now, answer=then.answer, excerpt=then.excerpt, credit=then.credit)
    if not marking.counts:
        return Carried(marking, now, was.review if marking else "")
    if not then.scales_to(now):
        entry = Entry(part, Event.DROPPED, replace(marking, comment=None), then, now.points)
        return Carried(Marking(comment=marking.comment), now, entries=[entry])

    kept = Carried(marking, now, was.review)
    if then.points != now.points:
        if was.before_new_maximum in (None, [marking.score, marking.extra_credit]):
            entry = Entry(part, Event.RESCALED, marking, then, now.points)
            kept.marking, kept.entries = entry.result, [entry]
        elif (marking.score or 0) <= then.points:  # a higher mark can only be out of the new one
            kept.review = (
                f"{now.title} was marked while its points changed from {then.points:g} to "
                f"{now.points:g}. Is the mark out of {now.points:g}?"
            )
    agrees = now.credit is not None and kept.marking.score == round(now.credit * now.points, 6)
    if not now.reads_as(then) and (marking.extra_credit or not agrees):
        kept.review = f"{now.title} was marked when the autograder read or scored it otherwise."
    return kept
