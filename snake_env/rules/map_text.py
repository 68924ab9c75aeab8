"""Finding the rectangle of glyphs in a map as people type it, or as a spreadsheet saves it.

Whatever could mean two different maps is refused.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from snake_env.rules.geometry import Cell

LEGEND = "'#' obstacle, '.' empty, '@' head, '^>v<' body, 'F' food"
_SEPARATORS = ",;|\t"
_SYMBOL = re.compile(r"[#.@^><]")
_OTHER_LETTER = re.compile(r"[^\W_fFvV]")
_SETTING = re.compile(r"(?![fFvV]+[=:][#.@^><fFvV ]*$)[^\W\d][\w -]{0,99}[=:]")
_WORD = re.compile(r"[^\W\d_]{3,}")
_BARE_COMMENT = re.compile(r"\s*(;|//)\s*")
_UNDERLINE = re.compile(r"\s*[=~_-]{3,}\s*")


class _Line(NamedTuple):
    number: int
    text: str


class MapText:
    """`rows` has a known glyph for each cell. `error` says where a cell stood in the text."""

    def __init__(
        self, text: str, name: str = "level", legend: str = LEGEND, digits: str = ""
    ) -> None:
        """Messages call the text by its option's `name`, and explain glyphs by the `legend`.

        `digits` are further glyphs. In a line with no other letters, they are read as '#' is.
        """
        self._name = name
        self._legend = legend
        texts = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
        masked = _with_digits_masked(texts, digits)
        lines = [_Line(number, text) for number, text in enumerate(masked, 1)]
        self._separator = _separator(lines)
        self._lines = self._without_captions(lines)
        self._stride = 1  # characters from one cell to the next
        self._starts = [0] * len(self._lines)  # where each row's first cell is
        rows = self._split() if self._separator else [line.text for line in self._lines]
        rows = self._without_margins(rows)
        if not self._separator and _has_spaces_between_cells(rows):
            rows = [row[::2] for row in rows]
            self._stride = 2
        self.rows = [row.replace("f", "F").replace("V", "v") for row in rows]
        self._check_glyphs()
        self._check_margins(lines)
        if any(" " in row for row in self.rows):
            self._check_blanks()
            self.rows = [row.replace(" ", ".") for row in self.rows]
        for y, line in enumerate(self._lines):
            own = re.findall(f"[#{digits}]", texts[line.number - 1])
            self.rows[y] = self.rows[y].replace("#", "{}").format(*own)

    def error(self, cell: Cell, problem: str) -> ValueError:
        x, y = cell
        column = self._starts[y] + self._stride * x + 1
        unit = "cell" if self._separator else "column"
        return ValueError(f"{self._name} line {self._lines[y].number}, {unit} {column}: {problem}")

    def _content(self, line: _Line) -> str:
        return line.text.strip().strip(self._separator + " ")

    def _without_captions(self, lines: list[_Line]) -> list[_Line]:
        drawn = [line for line in lines if self._content(line) and not _is_caption(line.text)]
        drawn = [line for line in drawn if not _BARE_COMMENT.fullmatch(line.text)]
        if not drawn:
            words = next((line for line in lines if self._content(line)), None)
            found = f"has no map: line {words.number} is words" if words else "is empty"
            raise ValueError(f"{self._name} {found}; draw it with {self._legend}")
        first, last = drawn[0].number - 1, drawn[-1].number - 1
        for edge, outside in ((first, first - 1), (last, last + 1)):
            if 0 <= outside < len(lines) and self._could_be_a_row(lines[outside], lines[edge]):
                raise ValueError(
                    f"{self._name} line {outside + 1}: this could be a title, or a row with a note "
                    f"or with glyphs other than {self._legend}. Put an empty line between a title "
                    "and a map"
                )
        return lines[first : last + 1]

    def _could_be_a_row(self, words: _Line, row: _Line) -> bool:
        text = self._content(words)
        width = len(self._content(row))
        if len(text) > width and (_is_row(text[:width]) or _is_row(text[-width:])):
            return True  # with a note beside it
        if not text or _is_setting(text) or _BARE_COMMENT.fullmatch(text):
            return False
        parts = re.split(f"[{_SEPARATORS} ]+", text)
        if len(parts) > 1 and sum(len(part) == 1 for part in parts) > len(parts) / 2:
            return True
        is_as_wide = len(text) == width
        if _SYMBOL.search(text):
            return is_as_wide or len(parts) == 1
        variety = len(set(text) - {" "})  # a word has many different letters, and a row few
        is_a_word = variety > len(text) / 2 and any(map(str.isalpha, text))
        return not is_a_word and (is_as_wide or (variety <= 2 < len(text)))

    def _split(self) -> list[str]:
        """A character for each cell: a space for one that is blank."""
        rows = []
        for y, line in enumerate(self._lines):
            cells = [cell.strip().strip('"') or " " for cell in line.text.split(self._separator)]
            for x, cell in enumerate(cells):
                if len(cell) > 1:
                    problem = (
                        f"cells are separated by {self._separator!r}, but this has {len(cell)}"
                    )
                    raise self.error((x, y), f"{problem} characters")
            rows.append("".join(cells))
        return rows

    def _without_margins(self, rows: list[str]) -> list[str]:
        self._starts = [len(row) - len(row.lstrip()) for row in rows]
        return [row.strip() for row in rows]

    def _check_glyphs(self) -> None:
        width = len(self.rows[0])
        for y, row in enumerate(self.rows):
            if not row:
                raise self.error((0, y), "an empty line inside the map; a file holds one map")
            if stray := re.search(r"[^#.@^>v<F ]", row):
                raise self.error((stray.start(), y), f"{stray[0]!r} is not one of {self._legend}")
            if len(row) != width:
                problem = f"this row has {len(row)} cells, but the first has {width}"
                if self._has_blank_ends(y):
                    problem += ". At the edge, write an empty cell as '.'"
                raise self.error((min(len(row), width), y), problem)
        if self._separator:  # blank cells at the edge would have been taken for margins
            self._check_alignment()

    def _check_margins(self, lines: list[_Line]) -> None:
        """Where blanks are empty cells, blank lines and columns round the map may be cells too."""
        cells = "".join(self.rows)
        if "." in cells or not (self._separator or " " in cells):
            return
        for y, outside in ((0, self._lines[0].number - 2), (-1, self._lines[-1].number)):
            beyond = lines[outside] if 0 <= outside < len(lines) else _Line(0, "")
            is_blank_row = len(beyond.text) >= len(self.rows[0]) - 1 and not self._content(beyond)
            if is_blank_row and self.rows[y].strip("#"):
                problem = "this blank line could be a row of empty cells; write those as '.'"
                raise ValueError(f"{self._name} line {beyond.number}: {problem}")
        for y, (line, row) in enumerate(zip(self._lines, self.rows, strict=True)):
            has_blank_ends = self._separator and line.text.count(self._separator) >= len(row)
            if has_blank_ends and row[0] + row[-1] != "##":
                raise self.error((0, y), "blanks beside this row could be empty cells; use '.'")

    def _has_blank_ends(self, y: int) -> bool:
        return len(self._lines[y].text) == len(self._lines[0].text)

    def _check_blanks(self) -> None:
        """Blanks are empty cells only inside walls, and where nothing else stands for those."""
        has_dots = any("." in row for row in self.rows)
        is_spaced_out = not self._separator and not any(row[1::2].strip() for row in self.rows)
        for y, row in enumerate(self.rows):
            if " " not in row:
                continue
            blank = row.index(" "), y
            if has_dots:
                raise self.error(blank, "a blank, in a map that has '.' for its empty cells")
            if is_spaced_out:
                problem = (
                    "spaces could be empty cells or stand between cells; use '.' for empty ones"
                )
                raise self.error(blank, problem)
            if row[0] != "#" or row[-1] != "#":
                raise self.error(blank, "a blank is an empty cell only between walls; use '.'")
        self._check_alignment()

    def _check_alignment(self) -> None:
        for y, start in enumerate(self._starts):
            if start != self._starts[0]:
                raise self.error((0, y), "this row does not start under the first row's start")


def _with_digits_masked(texts: list[str], digits: str) -> Iterator[str]:
    """A title has letters, or stands apart."""
    for before, text, after in zip(["", *texts], texts, [*texts[1:], ""], strict=False):
        masked = text.translate(dict.fromkeys(map(ord, digits), "#"))
        is_a_title = _OTHER_LETTER.search(masked) or not (before + after).strip(_SEPARATORS + " ")
        yield text if is_a_title else masked


def _is_caption(text: str) -> bool:
    """A title, its underline or a setting. A row with a typing mistake is still mostly glyphs."""
    letters = len(_OTHER_LETTER.findall(text))
    symbols = len(_SYMBOL.findall(text))
    has_a_word = any(len(set(word)) > 2 for word in _WORD.findall(text))
    is_underline = bool(_UNDERLINE.fullmatch(text))
    return letters > symbols or (letters > 1 and has_a_word) or is_underline or _is_setting(text)


def _is_row(text: str) -> bool:
    cells = re.sub(f"[{_SEPARATORS} ]", "", text)
    return text == text.strip() and bool(re.fullmatch(r"[#.@^><fFvV]{2,}", cells))


def _is_setting(text: str) -> bool:
    name = _SETTING.match(text.strip())
    return name is not None and len(_SYMBOL.findall(text)) < len(name[0])


def _separator(lines: list[_Line]) -> str:
    """The one that cuts the first row mostly into single characters, if any does."""
    for line in lines:
        if _SYMBOL.search(line.text) and not _is_caption(line.text):
            row = line.text.strip()
            for separator in _SEPARATORS:
                cells = [cell.strip(' "') for cell in row.split(separator)]
                if len(cells) > 1 and sum(len(cell) <= 1 for cell in cells) > len(cells) / 2:
                    return separator
            break
    return ""


def _has_spaces_between_cells(rows: list[str]) -> bool:
    return all(len(row) > 1 and not row[1::2].strip() and " " not in row[::2] for row in rows)
