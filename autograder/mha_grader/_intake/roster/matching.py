"""Deciding which of the course's students a roster row or a sender is. It never guesses."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from mha_grader._intake.roster.person import Person, safe_id, same_name, split_name, words


def _same(one: str, other: str) -> bool:
    return bool(one) and one.casefold() == other.casefold()


def _differ(new: Person, known: Person, *fields: str) -> bool:
    pairs = ((getattr(new, name), getattr(known, name)) for name in fields)
    return any(one and other and not _same(one, other) for one, other in pairs)


def _compatible(new: Person, known: Person) -> bool:
    return not _differ(new, known, "participant", "login", "lms_user_id", "email")


def _by_email(new: Person, known: Person) -> bool:
    shared = _same(new.email or new.label, known.email)
    return shared and not _differ(new, known, "participant", "login", "lms_user_id")


def _by_name(new: Person, known: Person) -> bool:
    return same_name(new.name, known.name) and _compatible(new, known)


def _by_number_as_id(new: Person, known: Person) -> bool:
    # A student number may equal someone else's LMS id by chance, so the name must not disagree.
    agrees = not known.name or _by_name(new, known)
    return _same(new.lms_user_id, known.login) and agrees and _compatible(new, known)


# The strongest evidence first. Moodle's participant id is never compared with a user id.
_RULES: tuple[Callable[[Person, Person], bool], ...] = (
    lambda new, known: _same(new.participant, known.participant),
    lambda new, known: _same(new.login or new.label, known.login),
    lambda new, known: _same(new.lms_user_id or new.label, known.lms_user_id),
    _by_email,
    lambda new, known: bool(new.label) and new.label == known.name and not known.listed,
    lambda new, known: _same(new.login or new.label, known.id) and _compatible(new, known),
    lambda new, known: (
        _same(new.label, known.email.split("@")[0]) and same_name(new.name, known.name)
    ),
    _by_number_as_id,
    _by_name,
)


@dataclass
class Matches:
    found: dict[Person, Person] = field(default_factory=dict)  # to the course's student
    doubts: dict[Person, list[Person]] = field(default_factory=dict)  # to those it may be
    added: list[Person] = field(default_factory=list)  # students who are new to the course


class Students:
    """Everyone whom the course knows, by id."""

    def __init__(self, known: Iterable[Person]) -> None:
        self.by_id = {person.id: person for person in known}
        self.notices: list[str] = []
        self.aliases: dict[str, str] = {}  # from a roster's id to the one given before it came

    def match(self, people: list[Person], *, from_roster: bool) -> Matches:
        """Find or add each of `people`, who are all different. A roster corrects details."""
        matches, known = Matches(), list(self.by_id.values())
        waiting = list(people)
        for rule in _RULES:
            hits = {new: [old for old in known if rule(new, old)] for new in waiting}
            claims = Counter(old for olds in hits.values() for old in olds)
            claims.update(matches.found.values())
            for new, olds in hits.items():
                if len(olds) == 1 and claims[olds[0]] == 1:
                    matches.found[new] = olds[0]
                    matches.doubts.pop(new, None)
                    self._learn(olds[0], new, from_roster)
                elif olds:
                    matches.doubts.setdefault(new, olds)
            waiting = [new for new in waiting if new not in matches.found]
        for new in waiting:
            self._reconsider(new, known, matches)
        self._add([new for new in waiting if new not in matches.doubts], matches)
        return matches

    def _reconsider(self, new: Person, known: list[Person], matches: Matches) -> None:
        taken = set(matches.found.values())
        olds = [o for o in matches.doubts.pop(new, []) if o not in taken or _compatible(new, o)]
        if not olds and new.label and not new.login:  # such as jdoe_final.ipynb
            olds = [old for old in known if old.login and old.login.casefold() in words(new.label)]
        if olds and new.participant and not any(old.listed for old in olds):
            # Nothing could link these, and Moodle takes the grade by participant id all the same.
            self.notices.append(
                f"{new} may be {' or '.join(old.id for old in olds)} of another assignment, and "
                "is kept apart under a new id. The grade still reaches the right student in Moodle."
            )
        elif olds:
            matches.doubts[new] = olds

    def _learn(self, student: Person, new: Person, from_roster: bool) -> None:
        if from_roster and new.login and not student.login and not _same(new.login, student.id):
            self.aliases[new.login] = student.id
        for name in ("email", "login", "lms_user_id", "identifier"):
            if getattr(new, name) and (from_roster or not getattr(student, name)):
                setattr(student, name, getattr(new, name))
        if new.name and (from_roster or not (student.name or new.name == new.label)):
            # Where a full name is split is only a convention, so it yields to what is known.
            derived = (new.first_name, new.last_name) == split_name(new.name)
            spelt_alike = new.name.split() == student.name.split()
            if not (derived and student.first_name and spelt_alike):
                student.first_name, student.last_name = new.first_name, new.last_name
            student.name = new.name
        for other in self.by_id.values() if from_roster else ():
            if other is not student and _same(student.lms_user_id, other.lms_user_id):
                other.lms_user_id = ""

    def _add(self, people: list[Person], matches: Matches) -> None:
        used = {student.casefold() for student in self.by_id}
        wanted = {new: _wanted_id(new) for new in people}
        demand = Counter(text.casefold() for text in wanted.values())
        demand.update(used | {"-".join(words(old.name)) for old in self.by_id.values()})
        # Whoever can keep their own id unchanged chooses first.
        for new in sorted(people, key=lambda p: wanted[p] != (p.login or p.label)):
            base = wanted[new]
            if new.participant and demand[base.casefold()] > 1:
                base = f"{base}-{new.participant}"
            chosen, count = base, 1
            while chosen.casefold() in used:
                count += 1
                chosen = f"{base}-{count}"
            used.add(chosen.casefold())
            self.by_id[chosen] = matches.found[new] = replace(new, id=chosen, label="")
            matches.added.append(self.by_id[chosen])


def _wanted_id(person: Person) -> str:
    if given := person.login or person.label or person.email.split("@")[0].lower():
        return safe_id(given)
    name = "-".join(words(person.name))[:40]
    return safe_id(
        f"{name}-{person.lms_user_id if name else person.participant or person.lms_user_id}"
    )
