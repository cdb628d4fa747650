"""Cells become the same numbers, dates and labels, however they are spelled and stored."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from wbm.errors import InputError
from wbm.files.options import Notation
from wbm.files.sheet import Sheet

NAN = np.nan


@pytest.fixture(params=["csv", "xlsx", "parquet", "frame"])
def stored(request, tmp_path):
    """A sheet with these cells in its column x, from each kind of source."""

    def make(cells, remembered=None, **notation):
        frame, path = pd.DataFrame({"x": cells, "n": 1}), tmp_path / f"data.{request.param}"
        if request.param == "frame":
            return Sheet.of(frame, Notation(**notation), remembered)
        getattr(frame, "to_" + request.param.replace("xlsx", "excel"))(path, index=False)
        return Sheet(path, ["x"], Notation(**notation), remembered)

    return make


def sheet(cells, remembered=None, **notation):
    return Sheet.of(pd.DataFrame({"x": cells}), Notation(**notation), remembered)


@pytest.mark.parametrize(
    "cells",
    [
        [" 1234.5", "-2", "+.5e1", "NA"],
        ["1,234.50", "\N{MINUS SIGN}2", "5", "?"],
        ["1.234,5", "2-", "5,0", "-"],
        ["1\N{NARROW NO-BREAK SPACE}234,5 €", "-2 €", "5 €", ""],
        ["1\u2019234.5", "-2", "5", "#N/A"],
        ["$1,234.50", "($2.00)", "$5", "n/a"],
        ["US$ 1234.5", "-US$2", "US$5", None],
        ["1234.5%", "-2 %", "5%", "null"],
        ["1234.5 mg/m³", "-2 mg/m³", "5mg/m³", "None"],
        ["1234.5 °C", "-2 °C", "5 °C", "nan"],
        [Decimal("1234.5"), Decimal(-2), Decimal(5), None],
        [1234.5, -2, 5, NAN],
    ],
)
def test_every_spelling_of_a_number_is_that_number(cells):
    assert sheet(cells).kind("x") == "number"
    np.testing.assert_array_equal(sheet(cells).numbers("x"), [1234.5, -2, 5, NAN])


def test_every_source_gives_the_same_cells(stored):
    np.testing.assert_array_equal(stored(["5,5%", None, "7%"]).numbers("x"), [5.5, NAN, 7])
    assert stored([2.0, NAN, 3.5]).labels("x").tolist() == ["2", pd.NA, "3.5"]
    assert stored([True, False]).labels("x").tolist() == ["true", "false"]
    times = pd.to_datetime(["2024-03-01 00:00", None, "2024-03-02 12:30"])
    assert stored(times).kind("x") == "date" and stored(times).dates("x").tolist() == list(times)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["53 mg"] * 10 + ["2 g"], "'2 g' in the column 'x' is not a number in mg"),
        (["5%", "7%", "0.06"], "'0.06' in the column 'x' is not a number in %"),
        (["5%", "7%", 0.06], "'0.06' in the column 'x' is not a number in %"),
        (["$5", "$6", "€7"], r"not a number in \$"),
        (["50", "<42", "< 42"], "detection limit"),
        (["50", "60", "n.d."], "detection limit"),
        (["1.5", "2.5", "3,5"], "'3,5'"),
        (["1.5", "2.5", "#DIV/0!"], "row 2: '#DIV/0!'"),
    ],
)
def test_a_cell_unlike_its_column_is_named(cells, cause):
    assert sheet(cells).kind("x") == "number"
    with pytest.raises(InputError, match=cause):
        sheet(cells).numbers("x")


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["3A", "3B", "4A"],
        ["3A", "4A", "5A"],
        ["1st", *(f"{n}th" for n in range(4, 20))],
        ["2 bed", "2 bath"],
        ["4711-05", "4712-06"],
        ["1.2.10", "3.11.12"],
        ["A1", "A2"],
        ["10-20", "20-30"],
        ["8:30"],
        ["18.00.00"],
        ["1234-56-78"],
        ["DECK 101"],
    ],
)
def test_labels_with_digits_are_text(cells):
    assert sheet(cells).kind("x") == "text"


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float64", "str"])
def test_a_marker_is_missing_at_any_precision(stored, dtype, request):
    if "xlsx" in request.node.name:
        dtype = "float64"  # a workbook has no other
    values = stored(pd.Series([1.5, -999.9], dtype=dtype), missing=("-999.9",)).numbers("x")
    np.testing.assert_array_equal(values, [1.5, NAN])


def test_a_mark_is_not_guessed_where_the_other_columns_disagree():
    with pytest.raises(InputError, match="--decimal"):
        Sheet.of(pd.DataFrame({"x": ["1.102"], "a": ["1.5"], "b": ["1,5"]})).numbers("x")


def test_a_category_has_one_spelling():
    cells = [2, 2.0, " 2 ", "2.00", "02", "North ", "NORTH", "none", "NA", "", -9.0]
    labels = sheet(cells, missing=("-9",)).labels("x").tolist()
    assert labels == ["2"] * 5 + ["north"] * 2 + ["none"] + [pd.NA] * 3
    assert sheet(["2,0", "2,50"]).labels("x").tolist() == ["2", "2.5"]


@pytest.mark.parametrize(
    "cells", [["AA", "Aa", "aa"], ["5 mM", "5 mm"], ["1.1", "1.10"], ["aB3x", "Ab3X"]]
)
def test_spellings_that_mean_different_things_stay_apart_in_later_files_too(cells):
    first = sheet([*cells, "North", "NORTH"])
    labels = first.labels("x").tolist()
    assert len(set(labels)) == len(cells) + 1
    adapter = TypeAdapter(Notation)
    saved = adapter.validate_json(adapter.dump_json(first.notation))
    for cell, label in zip([*cells, "north"], labels, strict=False):
        assert sheet([cell], saved).labels("x")[0] == label


def test_a_code_with_an_e_is_no_power_of_ten():
    assert sheet(["1E2", "100", "1e+02"]).labels("x").tolist() == ["1e2", "100", "100"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("digits", [12, 17, 19])
def test_long_integers_stay_exact(tmp_path, suffix, digits):
    ids, path = [10 ** (digits - 1) + 1, 10 ** (digits - 1) + 2], tmp_path / f"data.{suffix}"
    frame = pd.DataFrame({"id": pd.array([*ids, None], "Int64"), "y": 1})
    getattr(frame, f"to_{suffix}")(path, index=False)
    read = Sheet(path, ["id"], Notation())
    assert read.labels("id").tolist() == [*map(str, ids), pd.NA]
    assert list(map(int, read.cells("id")[:2])) == ids


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y"),
        *("%m/%d/%y", "%d-%m-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%d%b%Y"),
        *("%Y%m%d", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H.%M.%S", "%m/%d/%Y %I:%M %p"),
        *("%a %d/%m/%Y", "%Y%m%dT%H%M%S", "%Y%m%dT%H%M", "%Y-%m-%d %H", "%b. %dth, %Y, %I %p"),
    ],
)
def test_every_spelling_of_a_date_is_that_date(spelling):
    days = pd.to_datetime(["1999-02-01", "2024-03-13", None, "2031-12-05"])
    read = Sheet.of(pd.DataFrame({"Date": days.strftime(spelling)}))
    assert read.kind("Date") == "date" and read.dates("Date").tolist() == list(days)


def test_serials_are_dates_only_under_such_a_name():
    read = Sheet.of(pd.DataFrame({"sale date": [45292, 45293.5], "salary": [45292, 45293.5]}))
    assert [read.kind(name) for name in read.names] == ["date", "number"]
    assert read.dates("sale date").astype(str).tolist() == [
        "2024-01-01 00:00:00",
        "2024-01-02 12:00:00",
    ]


@pytest.mark.parametrize("cell", ["02/13/2024", "2/13/24 9:00 PM", "2024.13.02"])
def test_a_day_and_a_month_are_never_swapped_to_fit(cell):
    read = sheet(["13/02/2024", "14/02/2024", cell])
    assert read.kind("x") == "date"
    with pytest.raises(InputError, match=f"'{cell}' in the column 'x' is not a date"):
        read.dates("x")


def test_a_later_file_is_read_as_the_first_unless_it_shows_otherwise():
    first = Sheet.of(
        pd.DataFrame({"x": ["6.210", "-9"], "day": "13/01/2024", "dose": "5 mg"}),
        Notation(decimal="comma", missing=("-9",)),
    )
    first.numbers("x"), first.dates("day"), first.numbers("dose")
    adapter = TypeAdapter(Notation)
    saved = adapter.validate_json(adapter.dump_json(first.notation))

    np.testing.assert_array_equal(sheet(["6.210", "-9"], saved).numbers("x"), [6210, NAN])
    assert sheet(["6.210", "1.5"], saved).numbers("x")[0] == 6.21
    assert sheet(["6.210"], saved, decimal="point").numbers("x")[0] == 6.21
    assert sheet([6.211, "NA"], saved).numbers("x")[0] == 6.211  # a number, as in a workbook
    assert sheet(["01/02/2024"], saved).dates("x")[0].month == 2
    assert sheet(["01/02/2024", "01/13/2024"], saved).dates("x")[0].month == 1
    with pytest.raises(InputError, match="not a number in mg"):
        Sheet.of(pd.DataFrame({"Dose": ["5 g"]}), None, saved).numbers("Dose")


def test_fractions_are_not_taken_for_percent():
    saved = Notation(units=(("x", "%"),))
    assert sheet([58.2], saved).numbers("x") == 58.2 and sheet(["0.5%"], saved).numbers("x") == 0.5
    for cells in ([0.582], [0.9, 1.2]):
        with pytest.raises(InputError, match="fractions"):
            sheet(cells, saved).numbers("x")


def test_percent_is_not_given_to_a_model_of_bare_numbers(stored):
    first = stored([0.582, 0.61])
    first.numbers("x")
    assert stored([0.5], first.notation).numbers("x") == 0.5
    with pytest.raises(InputError, match="'x' is in %, and was fitted on bare numbers"):
        stored(["58.2%"], first.notation).numbers("x")


def test_a_frame_is_left_as_it_was():
    frame = pd.DataFrame({0: [1.0, -9.0]}, index=[7, 7])
    assert np.isnan(Sheet.of(frame, Notation(missing=("-9",))).numbers("0")[1])
    assert frame[0].tolist() == [1, -9]
