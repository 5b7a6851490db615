"""What a roster, a download or the gradebook says of one student; names, and safe ids."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from functools import cache

WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(eq=False)
class Person:
    """Each field is empty where it is not known."""

    id: str = ""  # the course's id, which never changes once given
    name: str = ""  # in full, as its source spells it
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    login: str = ""  # a roster's id, Canvas's SIS Login ID, or a Blackboard username
    lms_user_id: str = ""
    identifier: str = ""  # Moodle's "Participant 5501", which holds for one assignment only
    group: str = ""  # the team, which holds for one assignment only
    label: str = ""  # the name of a folder or file: it may be an id, an address or a name

    @property
    def participant(self) -> str:
        return self.identifier[len(self.identifier.rstrip("0123456789")) :]

    @property
    def listed(self) -> bool:
        """Whether more is known than the name and number in an LMS's file names."""
        return bool(self.login or self.email)

    def __str__(self) -> str:
        detail = self.login or self.lms_user_id or self.identifier or self.email
        return f"{self.name} ({detail})" if self.name and detail else self.name or detail


def split_name(name: str) -> tuple[str, str]:
    """The first and last name in "Doe, Jane" or "Jane Doe"."""
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


def named_person(name: str, **known: str) -> Person:
    first, last = split_name(name)
    return Person(name=name, first_name=first, last_name=last, **known)


@cache
def words(text: str) -> tuple[str, ...]:
    """The words of a name without case, accents or apostrophes, which an LMS may drop."""
    letters = unicodedata.normalize("NFKD", re.sub("['’`´]", "", text)).casefold()
    bare = "".join(c for c in letters if not unicodedata.category(c).startswith("M"))
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare)))


def same_name(one: str, other: str) -> bool:
    """Whether two names may be one person's: the same words, in any order."""
    short, long = sorted((words(one), words(other)), key=len)
    if len(short) == 1:  # Canvas writes "Jane Doe" as "doejane"
        return any(short[0] == "".join(long[i:] + long[:i]) for i in range(len(long)))
    return bool(short) and sorted(short) == sorted(long)


def names_agree(one: str, other: str) -> bool:
    """Whether both may be one person's: they are the same, or one only adds to the other."""
    short, long = sorted((set(words(one)), set(words(other))), key=len)
    return short <= long or same_name(one, other)


def name_key(name: str) -> str:
    """A key to look a name up by. Names that `same_name` accepts have the same one."""
    return "".join(sorted("".join(words(name))))


def nameable(text: str) -> str:
    """`text` with a ? for each character that a file's name cannot hold under this locale."""
    encoding = sys.getfilesystemencoding()
    return text.encode(encoding, "replace").decode(encoding)


def safe_id(text: str) -> str:
    """`text` as a folder name on any system, with no `+` or glob character to upset nbgrader."""
    safe = re.sub(r"[^\w.@-]+", "-", nameable(text))[:60].strip(".-@") or "student"
    return f"_{safe}" if WINDOWS_DEVICE.match(safe) else safe
