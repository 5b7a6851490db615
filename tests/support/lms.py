"""Invented LMS downloads: the name that each system gives a file, and a zip of such files."""

import json
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo


def canvas(name, user, number, file, late=False):
    return f"{name}_{'LATE_' if late else ''}{user}_{number}_{file}"


def moodle(name, participant, file, joint="/"):
    """`joint` is "_/" before Moodle 4.1, and "_" in the flat form."""
    return f"{name}_{participant}_assignsubmission_file{joint}{file}"


def blackboard(user, time, file=None, title="Self test"):
    """With no `file`, the attempt's receipt."""
    return f"{title}_{user}_attempt_{time}" + (f"_{file}" if file else ".txt")


def brightspace(user, name, time, file, joint="/"):
    """`joint` is " - " in the flat form."""
    return f"{user}-5678 - {name} - {time}{joint}{file}"


def worksheet(*rows):
    """Moodle's, from (participant, name, status, time[, group]). An address is the first name."""
    lines = [["Identifier", "Full name", "Email address", "Status", "Last modified (submission)"]]
    lines[0] += ["Group"] * (len(rows[0]) - 4)
    for number, name, *rest in rows:
        lines.append([f"Participant {number}", name, f"{name.split()[0]}@example.edu", *rest])
    return "\n".join(",".join(f'"{cell}"' for cell in line) for line in lines)


def as_content(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def write_zip(path, files, saved=(2026, 9, 21, 9, 0, 0)):
    """`files` maps each entry's name to bytes, text or a notebook."""
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name, saved), as_content(content), ZIP_DEFLATED)
    return path
