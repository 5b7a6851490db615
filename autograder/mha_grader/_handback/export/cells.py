"""Writing rows so that a spreadsheet shows them as they are."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from mha_core import InputError
from mha_grader._files import write_atomically

Cell = str | float | None
Rows = Sequence[Sequence[Cell]]
# A spreadsheet set to semicolons starts a new cell at each one, even inside quotes.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def write_table(path: Path, rows: Rows, *, quote_all: bool = False) -> None:
    is_workbook = path.suffix.lower() == ".xlsx"
    if path.exists() and not (path.is_file() and path.suffix.lower() in (".csv", ".xlsx", ".txt")):
        raise InputError(
            f"{path} exists and is not a table, so it was left alone. Name a .csv file."
        )
    try:
        write_atomically(path, _workbook(rows) if is_workbook else _csv(rows, quote_all))
    except PermissionError:
        raise InputError(
            f"{path} cannot be written. If a spreadsheet has it open, close it and run this again."
        ) from None


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]+", " ", text).strip()


def _figure(value: float) -> float:
    """Round as the pages do. Adding 0 turns -0.0 into 0.0."""
    return round(round(value, 6), 2) + 0


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return _FORMULA.sub(r"\1'", _one_line(cell))
    return "" if cell is None else f"{_figure(cell):.15g}"


def _csv(rows: Rows, quote_all: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows(map(_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _workbook(rows: Rows) -> bytes:
    from openpyxl import Workbook

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.freeze_panes = "B2"
    for line, row in enumerate(rows, start=1):
        for column, value in enumerate(row, start=1):
            if isinstance(value, str) and value:
                cell = sheet.cell(line, column, _one_line(value))
                cell.data_type, cell.number_format = "s", "@"  # text, whatever it starts with
            elif isinstance(value, int | float):
                sheet.cell(line, column, _figure(value))
    workbook.save(content := io.BytesIO())
    return content.getvalue()
