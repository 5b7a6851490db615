"""Our tables in nbgrader's database. None holds a score that counts.

They live there so that they are committed, backed up and restored together with the marks that
they describe. They have no foreign keys, so nbgrader can remove a submission as it always does.
"""

from collections.abc import Sequence
from typing import Any

from nbgrader.api import Assignment, Gradebook, Notebook, SubmittedNotebook
from sqlalchemy import (
    JSON,
    Column,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    inspect,
    select,
    update,
)

_OURS = MetaData()
BASIS = Table(
    "mha_basis",
    _OURS,
    Column("submission", String(32), primary_key=True),  # a SubmittedNotebook's id
    Column("content", JSON, nullable=False),
)
HISTORY = Table(
    "mha_history",
    _OURS,
    Column("number", Integer, primary_key=True),
    Column("submission", String(32), nullable=False, index=True),
    Column("content", JSON, nullable=False),
)
ADDED = Table(
    "mha_added_part",
    _OURS,
    Column("assignment", String(128), nullable=False),
    Column("part", String(128), nullable=False),
)
RUBRIC = Table(
    "mha_rubric",
    _OURS,
    Column("assignment", String(128), primary_key=True),
    Column("part", String(128), primary_key=True),
    Column("content", JSON, nullable=False),
)
CLAIM = Table(
    "mha_claim",
    _OURS,
    Column("assignment", String(128), primary_key=True),
    Column("task", String(160), primary_key=True),
    Column("tab", String(64), nullable=False),  # of the browser that shows the task
    Column("who", String(128), nullable=False),
    Column("until", Float(53), nullable=False),  # in seconds since 1970
)


def take_turn(gradebook: Gradebook, assignment: str) -> None:
    """Wait for other markers and the autograder, and keep them out until this transaction ends."""
    same = update(Assignment).filter_by(name=assignment).values(name=assignment)
    gradebook.db.execute(same, execution_options={"synchronize_session": False})


def prepare(gradebook: Gradebook) -> None:
    """Make the tables if need be, and forget the submissions that have been removed."""
    _OURS.create_all(gradebook.db.connection())
    for table in (BASIS, HISTORY):
        gone = table.c.submission.not_in(select(SubmittedNotebook.id))
        gradebook.db.execute(table.delete().where(gone))


def contents(gradebook: Gradebook, table: Table, assignment: str) -> Sequence[tuple[str, Any]]:
    """An assignment's rows, oldest first. A gradebook without the table is left as it is."""
    if not inspect(gradebook.db.connection()).has_table(table.name):
        return []
    submissions = select(SubmittedNotebook.id).join(Notebook).join(Assignment)
    wanted = table.c.submission.in_(submissions.where(Assignment.name == assignment))
    query = select(table.c.submission, table.c.content).where(wanted).order_by(*table.primary_key)
    return [tuple(row) for row in gradebook.db.execute(query)]
