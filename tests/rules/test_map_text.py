"""Maps as people write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snake_env.rules.level import read_level

CLEAN = "######\n#.@.F#\n#....#\n######"
BLANKS = CLEAN.replace(".", " ")


def read(text):
    return read_level(text, wrap=False).text


def separated(text, separator, end=""):
    rows = [separator.join(cell.strip() for cell in row) + end for row in text.split("\n")]
    return "\n".join(rows)


BODIES = [
    CLEAN,
    BLANKS,
    "    " + BLANKS.replace("\n", " \n    "),
    *(separated(CLEAN, separator) for separator in (",", ";", "\t", " ", "|", ", ", " | ")),
    *(separated(BLANKS, separator) for separator in ",;\t"),
    separated(CLEAN, ",", end=",,"),
    '"' + separated(CLEAN, '","').replace("\n", '"\n"') + '"',
]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "Garden\n\n{}",
        "Garden\n{}\nEND",
        "\ufeffLevel 3: the garden, by Ann.\n{}\n\neasy\n",
        "name=Garden\nspeed = 1.5\nv=2\nwall=#\n{}",
        "# A comment\n\n{}",
        "## Maze ##\n\n{}",
        "Garden\n======\n\n{}",
        "庭\n{}",
    ],
)
def test_a_map_reads_like_the_clean_one(body, frame):
    assert read(frame.format(body).replace("\n", "\r\n")) == CLEAN


def test_a_spreadsheet_with_a_title_and_margins_reads_like_the_clean_one():
    rows = "," + separated(BLANKS, ",", end=",").replace("\n", "\n,")
    assert read(f"Garden,,,,,,,\n,,,,,,,\n{rows}\n,,,,,,,\n") == CLEAN


@pytest.mark.parametrize("text", ["FF\n@.", "f.\n.@", "V.\n@.", "  @.\n..", "..\n@.\nff"])
def test_rows_that_look_like_words_are_still_rows(text):
    assert read(text) == text.replace(" ", "").replace("f", "F").replace("V", "v")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#x####\n#.@..#\n######", "line 1, column 2: 'x'"),
        ("#x####\n\n#.@..#\n######", "line 1, column 2: 'x'"),
        ("######\n#.@..#\n###o###", "line 3, column 4: 'o'"),
        ("XXXXXX\n#.@..#\n######", "line 1: this could be a title"),
        ("#....#   the way in\n#.@..#\n######", "line 1: this could be a title"),
        ("######\n#.@..#\nexit: #....#", "line 3: this could be a title"),
        ("#oooo#\n#.@..#\n######", "line 1: this could be a title"),
        ("#ooo#\n#.@..#\n######", "line 1: this could be a title"),
        ("@.....\n......\n001100", "line 3: this could be a title"),
        ("------\n#.@..#\n######", "line 1"),
        (",,,,,,\n..@...\n......", "line 1"),
        ("o,o,o\n.,@,.\n.,.,.", "line 1: this could be a title"),
        ("####\n#@.#\nGarden\n####", "line 3, column 1: 'G'"),
        ("####\n#@.#\n\n####", "line 3, column 1: an empty line"),
        ("#####\n#@. #\n#####", "line 2, column 4: a blank, in a map that has '.'"),
        (
            "#####\n @   \n#####",
            "line 2, column 3: this row has 1 cells.*write an empty cell as '.'",
        ),
        ("#####\n@   F\n#####", "line 2, column 2: a blank is an empty cell only between walls"),
        ("#####\n #@  #\n#####", "line 2.*does not start under"),
        ("# # # #\n# @   #\n# # # #", "line 1.*empty cells or stand between"),
        ("#,#,#\n#,@.,#\n#,#,#", "line 2, cell 2: cells are separated by ','"),
        (",.,.\n.,@,\n", "line 2.*does not start under"),
        (".,@,\n.,.,\n,,\n.,.,", "line 3"),
        *(
            (f"{row}\n# @  #\n#    #\n######", "line 1")
            for row in ("XX  XX", "33  33", "3333333", "ooFoxo", "X=....", "F:,...")
        ),
        (",,,,\n#,,@,,#\n#,,,,#\n,,,,", "line 1: this blank line could be a row"),
        ("#######\n#  @  #\n       ", "line 3: this blank line could be a row"),
        (",@,F,\n,#,#,", "line 1.*blanks beside this row"),
        ("Just a title\nand more words", "has no map: line 1"),
    ],
)
def test_what_is_ambiguous_gets_its_line_and_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@settings(max_examples=1000)
@given(
    st.lists(st.text("#.", min_size=3, max_size=3), min_size=3, max_size=4),
    st.sampled_from(["", ",", " ", "\t"]),
    st.integers(0, 99),
    st.sampled_from("xo0O*=:-,;| é"),
    st.booleans(),
)
def test_a_typing_mistake_never_gives_another_map(rows, separator, place, typo, is_extra):
    text = separated("\n".join(rows), separator)
    at = [index for index, glyph in enumerate(text) if glyph in "#."][place % (3 * len(rows))]
    try:
        found = read(text[:at] + typo + text[at + (not is_extra) :])
    except ValueError:
        return
    assert found == "\n".join(rows) or (typo in ", " and len(found) == 4 * len(rows) - 1)


def test_comments_may_have_a_bare_line():
    assert read_level("; my map\n;\n; by me\n;\n#.@#\n#..#", False).text == "#.@#\n#..#"
