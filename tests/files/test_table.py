import csv

import numpy as np
import pytest

from wbm.errors import InputError
from wbm.files import limits
from wbm.files.options import Notation, Roles
from wbm.files.table import read_table


def read(path, target="CO", missing=(), decimal=None, **roles):
    notation = Notation(missing=missing, decimal=decimal)
    return read_table(path, Roles(targets=(target,), **roles), notation)


def assert_holds(samples, frame):
    assert samples.layout.levels == {"site": ("café", "park")}
    days = 20158 + np.arange(60) / 4  # since 1970
    np.testing.assert_array_equal(samples.inputs.T, [days, frame.site == "park", frame.wind])
    np.testing.assert_array_equal(samples.targets[:, 0], frame.CO)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"sep": "\t"},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"sep": "|", "encoding": "utf-8-sig"},
        {"sep": "\t", "encoding": "utf-16"},
        {"decimal": ",", "quoting": csv.QUOTE_ALL},
        {"before": "Air quality, spring\n\n", "after": ",,,\n\nTotal,,210,330\n"},
    ],
)
def test_every_way_of_saving_gives_the_same_samples(frame, save, style):
    assert_holds(read(save(frame, **style), "co"), frame)


@pytest.mark.parametrize(("suffix", "writer"), [("parquet", "to_parquet"), ("xlsx", "to_excel")])
def test_parquet_and_workbooks_do_too(frame, tmp_path, suffix, writer):
    path = tmp_path / f"data.{suffix}"
    getattr(frame, writer)(path, index=False)
    assert_holds(read(path), frame)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="is not a readable"):
        read(path)


def test_says_what_it_left_out_and_filled_in(frame, save):
    frame.loc[[3, 4], "CO"] = -200
    frame.loc[7, "wind"] = np.nan
    samples = read(save(frame, before="A title\n"), missing=("-200",))
    assert samples.places[:4].tolist() == [3, 4, 5, 8]
    notes = " ".join(samples.notes)
    assert "Left out 2 rows with a missing target: line 6, 7." in notes
    assert "missing inputs of 1 row with the column's median: wind (1)" in notes


@pytest.mark.parametrize("cell", ["3.l", "<0.1", "inf"])
def test_a_stray_cell_is_named_and_makes_no_categories(frame, save, cell):
    frame["wind"] = frame.wind.astype(object).mask(frame.index == 10, cell)
    with pytest.raises(InputError, match=f"line 12: '{cell}' in the column 'wind'"):
        read(save(frame))


def test_a_mark_that_could_mean_thousands_needs_a_word(frame, save):
    path = save(frame[["site"]].assign(CO=[f"1,{100 + i}" for i in range(60)]), sep=";")
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        read(path)
    assert read(path, decimal="comma").targets[1] == 1.101
    assert read(path, decimal="point").targets[1] == 1101


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.rename(columns={"CO": "CO(GT)"}), r"Did you mean 'CO\(GT\)'"),
        (lambda f: f[:10], "too few rows with a target: 10"),
        (lambda f: f[:0], "no rows"),
        (lambda f: f.assign(CO=1), "constant"),
        (lambda f: f[["wind", "CO"]].assign(wind=1), "no column to learn from"),
        (lambda f: f.rename(columns={"site": "wind"}), "more than one column named 'wind'"),
    ],
)
def test_a_table_that_cannot_be_learned_says_why(frame, save, change, cause):
    with pytest.raises(InputError, match=cause):
        read(save(change(frame)))


def test_a_row_that_is_cut_off_is_named(frame, save):
    with pytest.raises(InputError, match="line 62: 2 cells under a header of 4"):
        read(save(frame, after="2025-04-01,pa"))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_VALUES", "MAX_COLUMNS"])
def test_a_file_past_a_limit_is_refused(frame, save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="the limit is"):
        read(save(frame))


def test_the_real_files_are_read_as_they_are(external):
    air = read(external("data/tables/AirQualityUCI.csv"), "CO(GT)", ("-200",))
    assert len(air) == 7674 and air.targets[:3, 0].tolist() == [2.6, 2.0, 2.2]
    assert np.nanmin(air.inputs) > -200
    wine = read(external("data/tables/winequality-white.csv"), "quality")
    assert wine.inputs.shape == (4898, 11)
