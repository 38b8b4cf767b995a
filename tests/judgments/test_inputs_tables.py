import csv
import io

import pytest

from hames.core.errors import UsageError
from hames.judgments.inputs.reading import Source, read_items
from hames.judgments.items import BadItem, Item

ROWS = [
    ["ref", "complaint", "severity"],
    ["1", "Crash on save, every time; why?", "high"],
    ["2", 'The "café" menu\nis empty', "low"],
    ["3", "Slow start", ""],
]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "in.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_items(Source(path, **options)))

    return read


def saved(rows=ROWS, separator=",", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def states(items):
    return [item.state if isinstance(item, Item) else f"BAD {item.where}" for item in items]


def spaced(separator, gap):
    return saved(separator="\x01", quoting=csv.QUOTE_ALL).replace("\x01", gap.format(separator))


FORMS = {
    "clean": lambda s: saved(ROWS, s),
    "bom": lambda s: "\ufeff" + saved(ROWS, s),
    "crlf": lambda s: saved(ROWS, s).replace("\n", "\r\n"),
    "cr": lambda s: saved(ROWS, s).replace("\n", "\r"),
    "no last line end": lambda s: saved(ROWS, s)[:-1],
    "blank rows": lambda s: saved([row for each in ROWS for row in ([], each, ["", "", ""])], s),
    "many blank rows": lambda s: saved([[]] * 300 + ROWS[:1] + [[]] * 300 + ROWS[1:], s),
    "title": lambda s: "Tickets\n" + saved(ROWS, s),
    "title with a comma": lambda s: "Tickets, March 2026\n" + saved(ROWS, s),
    "title that is a column": lambda s: "Complaint\n" + saved(ROWS, s),
    "padded titles": lambda s: saved([["Tickets", "", ""], ["Exported", "2026-01-05", ""], ["", "", ""], *ROWS], s),
    "sep": lambda s: f"\ufeffsep={s}\r\n" + saved(ROWS, s),
    "spaces after": lambda s: spaced(s, "{} "),
    "spaces around": lambda s: spaced(s, " {} "),
    "trailing columns": lambda s: saved([[*row, "", ""] for row in ROWS], s),
    "trailing in the header": lambda s: saved([[*ROWS[0], ""], *ROWS[1:]], s),
    "trailing in the rows": lambda s: saved([ROWS[0], *([*row, ""] for row in ROWS[1:])], s),
    "index column": lambda s: saved([[number or "", *row] for number, row in enumerate(ROWS)], s),
    "joined": lambda s: "".join("\ufeffTickets\n" + saved([ROWS[0], *rows], s) for rows in (ROWS[1:3], ROWS[3:])),
}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_save_a_table_gives_the_same_items(read, form, separator):
    text = FORMS[form](separator)
    whole = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    assert [(item.name, item.state) for item in read(text)] == [(row, row) for row in whole]
    assert states(read(text, columns=("complaint",))) == [row[1] for row in ROWS[1:]]
    items = read(text, id=" REF", truth="Severity ")
    assert [[item.name, item.state, item.truth] for item in items] == [[*row[:2], row[2] or None] for row in ROWS[1:]]


PROSE = ["Crash on save, every time", "No sound", "Slow, very slow; why?", '"Hello", she said']


@pytest.mark.parametrize("head", ["text", "complaint", "Export of March\n\ntext", "Export, March 2026\n\ntext"])
def test_one_column_may_hold_separators(read, head):
    text = "\n".join([head, *PROSE[:2], ",,", *PROSE[2:]])
    assert states(read(text, columns=(head.split()[-1],))) == PROSE
    assert states(read(text)) == PROSE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("text\nHello, world\nHi, there\n", ["Hello, world", "Hi, there"]),
        ('text,,\n"Hello, world",,\nHi,,\n', ["Hello, world", "Hi"]),
        (
            "text;label\nHi, you;a\nBye, you;b\n",
            [{"text": "Hi, you", "label": "a"}, {"text": "Bye, you", "label": "b"}],
        ),
        ("Tickets, March\ntext,label\nHi,a\n", [{"text": "Hi", "label": "a"}]),
        ("Exported,2026-01-05\n\ntext,mood\nHi,a\n", [{"text": "Hi", "mood": "a"}]),
        ("Tickets\ntext, mood\nHi, a\n", [{"text": "Hi", "mood": "a"}]),
        ("When,How was it?\nMonday,Fine.\n", [{"When": "Monday", "How was it?": "Fine."}]),
        ("id,text\n1,text\n", [{"id": "1", "text": "text"}]),
        ('text\tlabel\n"Hi" he said\ta\n', [{"text": '"Hi" he said', "label": "a"}]),
        ("text,label\n", []),
        ("\n,,\n", []),
        ("", []),
    ],
)
def test_the_header_is_found_unaided(read, text, expected):
    assert states(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("complaint\nHello, world\nHi, there\n", "complaint", ["Hello, world", "Hi, there"]),
        ("text\nred,green\nblue,grey\n", "text", ["red,green", "blue,grey"]),
        ("Tickets, March\nwhat,mood\nHi,a\n", "what", ["Hi"]),
        ("what,2025\nHi,3\n", "what", ["Hi"]),
    ],
)
def test_a_doubtful_header_is_refused_and_a_column_settles_it(read, text, column, expected):
    with pytest.raises(UsageError, match=r"no telling whether line .* --column"):
        read(text)
    assert states(read(text, columns=(column,))) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Where is my card?,arrival\nIt is late,arrival\n", {}, "If there is no header"),
        ("T\n" + saved(), {"columns": ("complant",)}, "ref, complaint, severity. Did you mean 'complaint'"),
        ("body,kind\nHi.,text\nBye.,text\n", {"columns": ("text",)}, "no column 'text'. The columns are: body, kind"),
        ("text,text,label\na,b,c\n", {}, "two columns are named 'text'"),
        ("Text,TEXT\na,b\n", {"columns": ("text",)}, "two columns are named 'text'"),
        (saved(), {"columns": ("severity",), "truth": "SEVERITY"}, "both --column and --truth"),
        ("id,label\n1,a\n", {"id": "id", "truth": "label"}, "no column is left"),
        (saved(), {"columns": (" ",)}, "name is empty"),
        (saved().encode("utf-16"), {}, "UTF-16. Save it as UTF-8"),
        (saved().encode("utf-16-le"), {}, "UTF-16. Save it as UTF-8"),
        (b"PK\x03\x04\x14\x00", {}, "Save it as 'CSV UTF-8'"),
        (b"caf\xe9,label\na,b\n", {}, "line 1 should be the header, but it is not UTF-8"),
    ],
)
def test_a_file_is_refused_with_the_cause(read, text, options, message):
    with pytest.raises(UsageError, match=message) as caught:
        read(text, **options)
    assert caught.value.code == "bad_input"


def test_duplicates_that_do_not_matter_are_accepted(read):
    items = read("note,Text,note,ID,id\na,b,c,d,e\n", columns=("id", "text"), id="ID")
    assert items == [Item("d", {"id": "e", "Text": "b"}, "line 2")]


def test_bad_rows_name_their_lines_and_the_reading_goes_on(read):
    data = b'id,text\n1,a,b\n2\n3,\n4,caf\xe9\n5,"open\n6,ok\n7,"x, y"\n8,"two\nlines",z\n9,"open\n10,end\n'
    assert read(data, id="id") == [
        BadItem(None, "line 2", "it has 3 cells, and the header has 2; put a cell that holds the separator in quotes"),
        BadItem(None, "line 3", "it has 1 cell, and the header has 2"),
        BadItem("3", "line 4", "'text' is empty"),
        BadItem(None, "line 5", "it is not UTF-8 text; save the file as UTF-8"),
        BadItem(None, "line 6", "a quote opens here and is not closed"),
        Item("6", "ok", "line 7"),
        Item("7", "x, y", "line 8"),
        BadItem(None, "lines 9 to 10", read(b"id,text\n1,a,b", id="id")[0].problem),
        BadItem(None, "line 11", "a quote opens here and is not closed"),
        Item("10", "end", "line 12"),
    ]


@pytest.mark.parametrize("end", ["", ",,"])
def test_an_unclosed_quote_costs_one_row_of_a_large_file(read, end):
    text = "x" * 500
    items = read('id,text\n0,"open\n' + f"1,{text}{end}\n" * 3000, id="id")
    assert states(items) == ["BAD line 2"] + [text] * 3000


def test_a_file_of_stray_quotes_ends_with_every_line_reported(read):
    assert states(read("id,text\n" + 'a","b\n' * 20_000, id="id")) == [f"BAD line {n}" for n in range(2, 20_002)]


@pytest.mark.parametrize(
    ("cell", "where"),
    [
        ("x" * 1_000_001, "line 2"),
        ("é" * 500_001, "line 2"),
        ('5" ' + "x" * 1_000_001, "line 2"),
        ('"' + "x" * 2_500_000 + '\nmore, of it"', "lines 2 to 3"),
        ('"' + ("x" * 999 + "\n") * 1500 + '"', "lines 2 to 1502"),
    ],
    ids=["line", "bytes", "stray quote", "long first line", "many lines"],
)
def test_a_cell_past_the_limit_is_one_bad_item(read, cell, where):
    items = read(f"id,text\n1,{cell}\n2,ok\n", id="id")
    assert states(items) == [f"BAD {where}", "ok"]
    assert "1 MB" in items[0].problem


def test_long_documents_fit_in_cells(read):
    document = "\n".join(["One, two; three | four"] * 10_000)
    rows = [["ref", "paper"], ["a", document], ["b", document]]
    assert states(read(saved(rows, ";"))) == [{"ref": ref, "paper": document} for ref in "ab"]


@pytest.mark.parametrize("underline", ["|---|---|", "| :-- | --: |"])
def test_the_underline_of_a_markdown_table_is_no_item(read, underline):
    items = read(f"| ref | complaint |\n{underline}\n| 1 | Slow start |\n| - | - |\n", columns=("ref", "complaint"))
    assert states(items) == [{"ref": "1", "complaint": "Slow start"}, {"ref": "-", "complaint": "-"}]


def test_a_name_matches_whatever_is_invisible_in_it(read):
    assert states(read("ref,com\xadplaint\u200b\n1,Slow start\n", columns=("complaint",))) == ["Slow start"]
