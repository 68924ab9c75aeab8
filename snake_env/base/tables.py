"""Rows of names and figures, for a terminal or a spreadsheet. Users' text stays text in both."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from snake_env.base import checks, files
from snake_env.base.files import Json

SUFFIXES = (".csv", ".xlsx")


def aligned(cells: list[list[str]], columns: int | None = None) -> list[str]:
    """A line for each row; or a block for each under the first, if they would not fit.

    A row may have only a name and a remark, which then runs on across the columns.
    """
    from wcwidth import wcswidth  # a Chinese character takes two places, and an accent none

    cells = [list(map(checks.in_one_line, row)) for row in cells]
    header = cells[0]
    lines = [""] * len(cells)
    for place in range(len(header)):
        having = [number for number, row in enumerate(cells) if place < len(row)]
        start = max(wcswidth(lines[number]) for number in having) + 2 * (place > 0)
        for number in having:
            lines[number] += " " * (start - wcswidth(lines[number])) + cells[number][place]
    whole = [line for line, row in zip(lines, cells, strict=True) if len(row) == len(header)]
    if not columns or max(map(wcswidth, whole)) <= columns:
        return [line.rstrip() for line in lines]
    labels = {len(header): header}
    blocks = (zip(labels.get(len(row), [header[0], ""]), row, strict=True) for row in cells[1:])
    return ["".join(f"{name:14}{value}\n" for name, value in block) for block in blocks]


def save(path: files.PathLike, columns: Sequence[str], rows: Sequence[Json]) -> None:
    """As a workbook if the name ends in .xlsx, and otherwise as CSV. A row may lack columns."""
    cells = [columns, *([_printable(row.get(name)) for name in columns] for row in rows)]
    if Path(path).suffix.lower() == ".xlsx":
        import xlsxwriter

        as_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
        with files.replacing(path) as file, xlsxwriter.Workbook(file, as_text) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
            sheet.autofit()
        return
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_no_formula, row) for row in cells)
    text = buffer.getvalue()
    # Without the mark, Excel takes UTF-8 for the machine's old encoding.
    files.write_text(path, text if text.isascii() else "\N{BYTE ORDER MARK}" + text)


def _printable(value: object) -> object:
    return checks.in_one_line(value) if isinstance(value, str) else value


def _no_formula(value: object) -> object:
    looks_like_one = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if looks_like_one else value
