import csv
import gzip
import io
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shrinkage.tables.reading import content as source
from shrinkage.tables.reading import read_table

HEADER = "day,town,price,sold\n"
BODY = """2024-01-13,Liège,1234.5,true
2024-02-01,None,-2.25,false
2024-03-02,Gent,,true
2024-04-02,,7,true
"""
CLEAN = HEADER + BODY
EXPECTED = {
    "day": [date(2024, 1, 13), date(2024, 2, 1), date(2024, 3, 2), date(2024, 4, 2)],
    "town": ["Liège", "None", "Gent", None],
    "price": [1234.5, -2.25, None, 7.0],
    "sold": [True, False, True, True],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "gzipped": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", "$1234.5").replace("-2.25", "($2.25)"),
    "stated separator": "sep=;\n" + EUROPEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,4\n" + CLEAN,
    "group names": "When,Where,What,\n" + CLEAN,
    "empty rows": HEADER + "\n" + BODY.replace("false\n", "false\n,,,\n  \n") + "\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "separator after rows only": HEADER + BODY.replace("\n", ",\n"),
    "separator after header only": HEADER.replace("\n", ",\n") + BODY,
    "missing markers": CLEAN.replace("Gent,", "Gent,#N/A").replace(",,7", ",NA,7"),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",Gent", ', "Gent"'),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "separate accents": CLEAN.replace("è", "e\u0300"),
    "capital truth": CLEAN.replace("true", "TRUE"),
    "totals": CLEAN + "Total,,1239.25,\n",
    "row numbers": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
}


def values(table):
    return table.frame.to_dict(as_series=False)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_equals_the_clean_one(read, form):
    table = read(FORMS[form])
    assert values(table) == EXPECTED
    assert table.frame.dtypes == [pl.Date, pl.Categorical, pl.Float64, pl.Boolean]


@pytest.mark.parametrize(
    ("form", "note"), [("title", "line 3"), ("totals", "line 6"), ("row numbers", "row numbers")]
)
def test_what_is_skipped_is_noted(read, form, note):
    assert note in read(FORMS[form]).notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert values(read(CLEAN.encode(encoding), encoding=encoding)) == EXPECTED


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzipped"])))
    assert values(read_table("-")) == EXPECTED


def test_parquet_equals_the_clean_file(read):
    frame = pl.DataFrame(EXPECTED).with_columns(pl.col("price").fill_null(float("nan")))
    frame.rename({"town": " town "}).write_parquet(buffer := io.BytesIO())
    table = read(buffer.getvalue())
    assert values(table) == EXPECTED
    assert table.where(0) == "row 1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("1.5,2\n3,4\n", "not with column names"),
        ("a,a \n1,2\n", "More than one column is named 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 fields"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 fields"),
        ("a,b\n" + "1,2\n" * 300 + "3", "Line 302 has 1 field"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Line 3 opens a quotation mark"),
        ("a,b\n" + "1,x\n" * 300 + '2,"y\n3,z\n', "Line 302 opens a quotation mark"),
        ("a,b\n" + "1,2\n" * 300 + "3,inf\n", "infinite values, the first on line 302"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "incomplete gzip"),
        (b"PAR1\0\0", "Parquet"),
        (b"PK\x03\x04\0", "workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_the_size_limit_applies_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    text = "a,b\n" + "1,2\n" * 1000
    for form in (text, gzip.compress(text.encode())):
        with pytest.raises(ValueError, match="larger than"):
            read(form)


@pytest.mark.parametrize("inches", ["5 in", '5" x'])
def test_lines_count_titles_empty_rows_and_breaks_inside_cells(read, inches):
    table = read(f'Title\n\n"a\nz",b\n1,"two\nlines"\n\n2,{inches}\n,y\n3,z\n')
    assert values(table) == {"a z": [1, 2, None, 3], "b": ["two\nlines", inches, "y", "z"]}
    kept, count = table.drop_missing("A_Z")
    assert (kept.lines.to_list(), count, kept.where(2)) == ([5, 8, 10], 1, "line 10")


@pytest.mark.parametrize("text", ["x\n1\nNA\n\n2\n", 'x,y\n1,a\nNA,NA\n"", \n2,b\n'])
def test_a_row_of_missing_values_is_a_row_but_an_empty_one_is_not(read, text):
    assert values(read(text))["x"] == [1, None, 2]


def test_names_are_never_patterns(read):
    table = read("*,^a.*$,ab\n1,2,x\n4,5,y\n", drop=["ab"])
    assert values(table) == {"*": [1, 4], "^a.*$": [2, 5]}


def test_late_text_in_many_columns_is_still_read(read):
    rows = [",".join("$2" if i == j else "1" for j in range(8)) for i in range(8)]
    table = read("a,b,c,d,e,f,g,h\n" + "0,0,0,0,0,0,0,0\n" * 200 + "\n".join(rows))
    assert table.frame.sum().row(0) == (9,) * 8


def test_a_stray_word_gives_its_line_and_the_options_that_settle_it(read):
    text = "n,price\n" + "1,2.5\n" * 210 + "2,call us\n3,?\n"
    with pytest.raises(ValueError, match=r"1 value .* line 212: 'call us'.*--drop price"):
        read(text)
    assert read(text, drop=["PRICE"]).frame.columns == ["n"]
    assert read(text, columns=["N"]).frame.columns == ["n"]
    assert read(text, categorical=["price"]).frame["price"][-2] == "call us"


def test_a_no_break_space_makes_no_new_level(read):
    assert values(read("town\nLe Mans\nLe\u00a0Mans\n"))["town"] == ["Le Mans"] * 2


def test_messages_hold_no_terminal_control_codes(read):
    with pytest.raises(ValueError, match="line 4") as caught:
        read("\x1b[2Ja,b\n1,1\n2,1\n\x1b[31mx,1\n3,1\n")
    assert str(caught.value).isprintable()


def test_a_column_is_decided_from_all_its_rows(read):
    table = read("a,b,c\n" + "1,,2\n" * 500 + "1.5,word,NaN\n")
    assert table.frame.row(-1) == (1.5, "word", None)


def test_late_thousands_are_not_read_as_fractions(read):
    assert read("a;b\n" + "0,5;1\n" * 500 + "2,5;1.234\n").frame.row(-1) == (2.5, 1234)
    with pytest.raises(ValueError, match=r"line 502.*--decimal"):
        read("a;b\n" + "5;1\n" * 500 + "2;1.234\n")


def test_categorical_codes_keep_every_digit(read):
    codes = ["020", "9007199254740993", "9007199254740992"]
    table = read("code,x\n" + "".join(f"{code},1\n" for code in codes), categorical=["code"])
    assert values(table)["code"] == codes


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        ("x\n1\n2\n", ["x"], 2),
        ("a,b\nx,y\n\nz,w\n", ["a", "b"], 2),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ("900,902,904\n5,3,1\n4,2,2\n", ["900", "902", "904"], 2),
        ("land,2020,2021\nBE,1,2\nNL,3,4\n", ["land", "2020", "2021"], 2),
        ("Star\nday,light\n1,25\n2,28\n", ["day", "light"], 2),
        ("Star,\nday,light\n1,25\n2,28\n", ["day", "light"], 2),
        ("Source,Observatory\n\nday,light\n1,25\n2,28\n", ["day", "light"], 2),
        ("By,Ann\nRows,2\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"], 3),
        ("x\n1,5\n2\n-3,25\n", ["x"], 3),
        ("mass, kg;size, m\n1,5;2,5\n3,5;4,5\n", ["mass, kg", "size, m"], 2),
        ("a,b,c\n#N/A,1,2\n3,4,5\n", ["a", "b", "c"], 2),
        ("firm,sales\nShell,5\nBP,4\nTotal,7\n", ["firm", "sales"], 3),
        ("k,a,b\nw,1,5\nx,2,6\ny,3,7\nz,4,8\nAlle,10,26\n", ["k", "a", "b"], 4),
        (",x\nBE,1\nNL,2\n", ["(column 1)", "x"], 2),
    ],
)
def test_the_table_is_found_whole(read, text, names, height):
    frame = read(text).frame
    assert (frame.columns, frame.height) == (names, height)


def test_decisions_carry_over_to_a_file_that_is_ambiguous_alone(read):
    first = read("day;x;code\n13/01/2024;1,5;a\n14/01/2024;2,5;b\n")
    second = read("day;x;code\n01/02/2024;1.234;7\n", spellings=first.spellings)
    assert second.frame.row(0) == (date(2024, 2, 1), 1234, "7")


def test_a_name_is_found_by_any_case_but_never_guessed(read):
    table = read("Sale Price,x,X\n1,2,3\n")
    assert [table.find(name) for name in (" sale_price", "x", "X")] == ["Sale Price", "x", "X"]
    with pytest.raises(ValueError, match="Did you mean 'Sale Price'"):
        table.find("sale prize")
    with pytest.raises(ValueError, match="could mean 'x', 'X'"):
        table.find("x ")


WORDS = st.text('ab ,;"\n\té', max_size=6).map(lambda inside: f"w{inside}w")


@given(
    st.lists(st.tuples(st.floats(-1e300, 1e300), WORDS), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_exactly(read, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("x", "word"), *rows])
    assert read(text.getvalue(), decimal=".", categorical=["word"]).frame.rows() == rows


def test_reading_does_not_import_scikit_learn():
    code = "import sys, shrinkage.tables.reading.reader; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("row", [1, 1501, 2999])
def test_one_row_of_many_can_show_the_mark_or_be_a_stray(read, row):
    def text(cell):
        return "x;y\n" + "".join(f"{cell if i == row else '$1.234'};a\n" for i in range(3000))

    assert read(text("$1,5")).frame["x"].sum() == 2999 * 1234 + 1.5
    with pytest.raises(ValueError, match=f"line {row + 2}: 'soon'"):
        read(text("soon"), decimal=".")


def test_a_value_after_the_last_separator_is_an_error(read):
    with pytest.raises(ValueError, match="Line 302 has 3 fields"):
        read("a,b\n" + "1,2,\n" * 300 + "1,2,5\n")
