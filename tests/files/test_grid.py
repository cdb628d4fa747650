"""A file gives the same rows on the right lines however it was saved, or says what is wrong."""

import gzip
import re
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wbm.errors import InputError
from wbm.files import layout, limits
from wbm.files.options import Notation
from wbm.files.sheet import Sheet


@pytest.fixture
def read(tmp_path):
    def make(content, name="data.csv", remembered=None, **notation):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Sheet(tmp_path / name, ["y"], Notation(**notation), remembered)

    return make


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("site,y\na,1.5\nb,2", [2, 3]),
        ("site,y\ra,1.5\rb,2\r", [2, 3]),
        ("sep=;\r\nSite ; Y\r\na;1,5\r\nb;2\r\n", [3, 4]),
        ("A title, with, commas\n\nsite\ty\n\na\t1.5\n  \n\t\nb\t2\n\n", [5, 8]),
        ('site, y\n"a\n", 1.5\n "b", "2"\n', [2, 4]),
        (",site,y,\n,a,1.5\n,b,2,,,\n", [2, 3]),
        (",site,y\n0,a,1.5\n1,b,2\n", [2, 3]),
        ("site,y\na,1.5\nsite,y\nb,2\n", [2, 4]),
        ("site,y\na,1.5\nb,2\n\nTotal:,3.5\nMEAN,1.75\n", [2, 3]),
        ("site,y\na\0\0,1.5\nb,2\n\0\0", [2, 3]),
    ],
)
def test_layout_is_left_out_and_lines_are_the_files(read, text, lines):
    sheet = read(text)
    site, y = sheet.find(["site", "y"])
    assert len(sheet.names) == 2 and sheet.lines.tolist() == lines
    assert sheet.labels(site).tolist() == ["a", "b"] and sheet.numbers(y).tolist() == [1.5, 2]


def test_one_column_with_decimal_commas_is_one_column(read):
    assert read("y\n1,5\n2,25\n").numbers("y").tolist() == [1.5, 2.25]


@pytest.mark.parametrize("row", ["a,oops", "c,pending", "c,NA", "c,<1", ",-", "# 5,"])
def test_a_row_without_numbers_is_a_row(read, row):
    assert len(read(f"site,y\n{row}\na,1\nb,2\n").lines) == 3


def test_a_row_of_units_is_named(read):
    with pytest.raises(InputError, match=r"line 2: '\[mg/m3\]' .* holds units"):
        read("site,y\n-,[mg/m3]\na,1.5\nb,2\n").numbers("y")


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("total,x,1\npart,x,2\ntotal,x,3", 3),
        ("Shell,x,1\nBP,x,5\nTotal,x,4", 3),
        ("Good,x,1\nPoor,x,5\nAverage,x,4", 3),
        ("Good,x,1\nPoor,x,5\nAverage,x,9", 3),
        ("Total,x,4", 1),
        ("Shell,x,1\nBP,x,5\nTotal,x,6", 2),
        ("Good,x,1\nPoor,x,5\nAverage,x,3", 2),
        ("a,x,-1\nb,x,5\nTotal,,4", 2),
        ("a,x,-1\nb,x,5\n,Sum,4", 2),
        ("S1,x,-1\nS2,x,5\nTotal,x,4", 2),
    ],
)
def test_a_last_row_is_a_summary_only_if_it_is_unlike_the_others(read, rows, count):
    assert len(read(f"kind,site,y\n{rows}\n").lines) == count


def test_rows_keep_their_cells_and_lines_across_chunks(read, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK", 7)
    sheet = read("x,y\n" + "".join(f"{n},{-n}\n\n" for n in range(50)))
    assert sheet.lines.tolist() == list(range(2, 102, 2))
    assert sheet.numbers("x").tolist() == (-sheet.numbers("y")).tolist() == list(range(50))


def test_too_many_values_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 150)
    with pytest.raises(InputError, match="the limit is 150"):
        read("x,y\n" + "1,2\n" * 99 + "1,2,3\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,4,5\n", "line 3: 3 cells under a header of 2"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells under a header of 3"),
        ('y,note\n1,a\n2,"b\n3,c\n', "line 3: .* quote"),
        ("x,y\n1,2\n# a comment\n", "line 3: 1 cell under a header of 2"),
        ("site,y\na,2\n".encode("utf-16-le"), "--encoding utf-16-le"),
        ("\n \n", "no header"),
        ("\ufeff", "no header"),
        ("x,y\n,\n", "no rows"),
    ],
)
def test_a_broken_row_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["café", "5 €", "\N{MINUS SIGN}3", "a → b"])
def test_text_is_decoded(read, encoding, word):
    word = word.encode(encoding, "ignore").decode(encoding)
    assert read(f"x,y\n{word},1\n".encode(encoding)).cells("x")[0] == word


def test_a_named_encoding_is_remembered_but_utf_8_shows_itself(read):
    text = "x,y\nŁódź,1\n"
    first = read(text.encode("cp1250"), encoding="cp1250")
    later = [read(text.encode(name), remembered=first.notation) for name in ("cp1250", "utf-8")]
    assert [sheet.cells("x")[0] for sheet in (first, *later)] == ["Łódź"] * 3
    with pytest.raises(InputError, match="not a known encoding"):
        Notation(encoding="cp125O")


def test_gzip_is_read_and_measured_unpacked(read, monkeypatch):
    packed = gzip.compress(b"x;y\n" + b"1;2,5\n" * 1000)
    assert read(packed, "data.CSV.GZ").numbers("y").sum() == 2500
    with pytest.raises(InputError, match="not a readable gz"):
        read(packed[:-9], "data.csv.gz")
    monkeypatch.setattr(limits, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="unpacks to too much"):
        read(packed, "data.csv.gz")


@pytest.mark.parametrize("packed", [pa.array, lambda cells: pa.array(cells).dictionary_encode()])
def test_parquet_counts_the_bytes_of_the_columns_that_are_read(tmp_path, monkeypatch, packed):
    path = tmp_path / "data.parquet"
    pq.write_table(pa.table({"Note": packed(["a" * 1000] * 1000), "y": range(1000)}), path)
    monkeypatch.setattr(limits, "MAX_BYTES", 10**5)
    with pytest.raises(InputError, match="unpacks to too much"):
        Sheet(path, ["y"], Notation())
    for choice in ({"skip": ["note"]}, {"only": ["Y"]}):
        sheet = Sheet(path, ["y"], Notation(), **choice)
        assert sheet.names == ("Note", "y") and sheet.numbers("y")[-1] == 999


@pytest.mark.parametrize("name", ["time", None])
def test_an_index_of_times_in_parquet_is_a_column(tmp_path, name):
    times = pd.date_range("2024-01-01", periods=3, name=name)
    pd.DataFrame({"y": [1, 2, 3]}, times).to_parquet(tmp_path / "data.parquet")
    sheet = Sheet(tmp_path / "data.parquet", ["y"], Notation())
    assert sheet.dates(sheet.names[1]).tolist() == list(times)


def test_a_workbook_is_read_past_its_styles_titles_and_other_sheets(tmp_path):
    path = tmp_path / "data.xlsx"
    rows = [["Results"], [], [None, "x", "y"], [None, 1, 6.211], [], [None, 2, "1,5"]]
    book = workbook(path, [*rows, [None, "Total", "=SUM(C4:C6)"]])
    for place in ("XFD1", "XFD3", "A5000"):
        book.active[place].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("About", 0).append(["Measured in spring"])
    book.create_sheet("Empty")
    book.save(path)
    sheet = Sheet(path, ["y"], Notation(decimal="comma"))
    assert sheet.names == ("x", "y") and sheet.lines.tolist() == [4, 6]
    assert sheet.numbers("y").tolist() == [6.211, 1.5]


def test_a_formula_without_a_value_is_named(tmp_path):
    workbook(tmp_path / "data.xlsx", [["x", "y"], [1, "=A2*2"], [2, "=A3*2"]])
    sheet = Sheet(tmp_path / "data.xlsx", ["y"], Notation())
    assert sheet.kind("y") == "number" and sheet.numbers("x").tolist() == [1, 2]
    with pytest.raises(InputError, match=r"line 2: .* a formula with no stored value"):
        sheet.numbers("y")


def test_a_formula_gives_its_stored_value(tmp_path):
    workbook(tmp_path / "bare.xlsx", [["x", "y"], [1, 5], [2, "=A3*2"]])
    with ZipFile(tmp_path / "bare.xlsx") as bare, ZipFile(tmp_path / "data.xlsx", "w") as full:
        for part in bare.namelist():
            full.writestr(part, re.sub(rb"</f><v( ?/|></v)>", b"</f><v>4</v>", bare.read(part)))
    assert Sheet(tmp_path / "data.xlsx", ["y"], Notation()).numbers("y").tolist() == [5, 4]
