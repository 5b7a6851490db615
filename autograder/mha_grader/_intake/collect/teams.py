"""Telling a team's submission from a student's, by the groups that a roster gave."""

import re
from collections import defaultdict

from mha_grader._intake.collect.attempt import Attempt
from mha_grader._intake.roster.person import Person, name_key, words
from mha_grader._model.record import CANVAS, FOLDER


def sounds_like_a_team(name: str) -> bool:
    pattern = r"(team|group|gruppe|groep|groupe|grupo|equipe|equipo)\d*"
    return any(re.fullmatch(pattern, word) for word in words(name))


class Teams:
    def __init__(self, system: str, students: list[Person]) -> None:
        self._system = system
        self._members = defaultdict(list)
        for student in students:
            if key := self._key(student.group):
                self._members[key].append(student)
        self._names = {name_key(student.name) for student in students} - {""}
        self._has_roster = any(student.listed and student.name for student in students)
        self._ids = {text.casefold() for s in students for text in (s.id, s.login)}
        self._users = {s.lms_user_id: s for s in students if s.lms_user_id}

    def members(self, attempt: Attempt) -> list[Person]:
        """List the members of the team whose name the attempt bears, if any."""
        if self._system == FOLDER and attempt.sender.label.casefold() in self._ids:
            return []
        return self._members.get(self._key(attempt.sender.name), [])

    def sign_of_teams(self, attempts: list[Attempt]) -> str:
        """Say what shows that a Moodle zip is of teams. Moodle never mixes them with students."""
        names = [attempt.sender.name for attempt in attempts if attempt.sender.name]
        unknown = [name for name in names if name_key(name) not in self._names]
        for name in unknown:
            if self._key(name) in self._members or sounds_like_a_team(name):
                return f"{name} seems to be a team"
        # Moodle requires a first and a last name, and in Latin letters a space parts them.
        single = [name for name in unknown if re.fullmatch("[a-z0-9]+", " ".join(words(name)))]
        if len(single) > len(names) / 2:
            return f"{single[0]} is not a full name, so it may be a team's"
        if self._has_roster and len(unknown) == len(names) > 1:
            return "none of the download's names is on the roster, so they may be teams"
        return ""

    def doubt(self, attempt: Attempt) -> str:
        """Say why a team's attempt may not be the work of these members."""
        members = self.members(attempt)
        if len(groups := sorted({member.group for member in members})) > 1:
            return f"its name fits the groups {' and '.join(groups)}"
        sender = self._users.get(attempt.sender.lms_user_id) if self._system == CANVAS else None
        if sender and sender not in members:
            return f"it came from {sender.id}, whom the roster does not put in {groups[0]}"
        return ""

    def _key(self, name: str) -> str:
        return ("" if self._system == CANVAS else " ").join(words(name))  # Canvas drops spaces
