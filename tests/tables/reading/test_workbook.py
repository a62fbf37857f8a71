import io
from datetime import date

import pytest
import xlsxwriter


def workbook(**sheets):
    """The bytes of a workbook whose sheets hold these rows, starting at B3."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for position, row in enumerate(rows):
                sheet.write_row(2 + position, 1, row)
    return buffer.getvalue()


def test_a_sheet_keeps_every_digit_and_its_row_numbers(read):
    rows = [
        ["Measurements"],
        [],
        ["day ", "x", "mixed", "kind", "ok"],
        [date(2024, 2, 1), 1 / 3, 1.25e-13, "None", True],
        [],
        [date(2024, 2, 2), None, "NA", "tile", False],
        [date(2024, 2, 3), 2, "2.5", "NA", True],
    ]
    table = read(workbook(Notes=[["Read me"]], Data=rows, Empty=[]))
    assert table.frame.to_dict(as_series=False) == {
        "day": [date(2024, 2, day) for day in (1, 2, 3)],
        "x": [1 / 3, None, 2],
        "mixed": [1.25e-13, None, 2.5],
        "kind": ["None", "tile", None],
        "ok": [True, False, True],
    }
    assert table.lines.to_list() == [6, 8, 9]


def test_a_late_stray_word_gives_its_row(read):
    with pytest.raises(ValueError, match="row 1204: 'call us'"):
        read(workbook(Data=[["x", "y"], *[[1, 2]] * 1200, [1, "call us"]]))


def test_numbers_beside_text_with_decimal_commas_keep_their_value(read):
    rows = [["x", "y"], [1.234, "0,5"], ["NA", "1,5"], [5.678, 2.125]]
    assert read(workbook(Data=rows)).frame.rows() == [(1.234, 0.5), (None, 1.5), (5.678, 2.125)]


def test_one_of_several_sheets_must_be_chosen(read):
    content = workbook(Old=[["x"], [1]], New=[["x"], [2]])
    with pytest.raises(ValueError, match=r"'Old', 'New'.*--sheet"):
        read(content)
    assert read(content, sheet="new").frame.item() == read(content, sheet="2").frame.item() == 2
    with pytest.raises(ValueError, match="no sheet named 'Newer'"):
        read(content, sheet="Newer")


@pytest.mark.parametrize(("rows", "message"), [([], "empty"), ([["x", "y"]], "no rows")])
def test_a_sheet_without_data_is_refused(read, rows, message):
    with pytest.raises(ValueError, match=message):
        read(workbook(Data=rows))
