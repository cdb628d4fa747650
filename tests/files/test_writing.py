import csv
import os

import numpy as np
import pandas as pd
import pytest

from wbm.errors import InputError
from wbm.files.writing import check_output, write_csv


def written(path, columns):
    write_csv(path, columns)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_cells_are_written_exactly_and_gaps_are_empty(tmp_path):
    columns = {
        "array": np.array([0.1, np.nan]),
        "id": pd.Series([2**63 - 1, None], dtype="Int64"),
        "list": [2**62 + 1, None],
        "mixed": [3, ""],
        "text": pd.Series(['a "b",\nc', None]),
        "day": pd.Series(pd.to_datetime(["2024-01-02", None])),
    }
    first = ["0.1", str(2**63 - 1), str(2**62 + 1), "3", 'a "b",\nc', "2024-01-02"]
    assert written(tmp_path / "out.csv", list(columns.items())) == [list(columns), first, [""] * 6]
    assert written(tmp_path / "out.csv", [("a", []), ("b", np.array([]))]) == [["a", "b"]]


@pytest.mark.parametrize("text", ["=1+1", " @A1", "\u00a0+x", "-x", "\t1", "\uff1d1"])
def test_no_text_is_a_formula(tmp_path, text):
    rows = written(tmp_path / "out.csv", [(text, np.array([text, "-5,5"]))])
    assert rows == [[f"'{text}"], [f"'{text}"], ["-5,5"]]


def test_columns_get_distinct_names(tmp_path):
    header = written(tmp_path / "out.csv", [(name, [1]) for name in ("y", "Y", "y (2)", "y")])[0]
    assert header == ["y", "Y (3)", "y (2)", "y (4)"]


@pytest.mark.parametrize("out", ["in.csv", "nope/../in.csv", "link.csv", "hard.csv"])
def test_the_input_is_never_the_output(tmp_path, out):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with pytest.raises(InputError, match="is also an input"):
        check_output(tmp_path / out, True, [source])


@pytest.mark.parametrize("out", ["file/out.csv", "a" * 250, "a" * 300 + "/out.csv", "shut/a/b.csv"])
def test_an_output_that_cannot_be_written_is_refused_beforehand(tmp_path, out):
    if out.startswith("shut") and os.geteuid() == 0:
        pytest.skip("root writes anywhere")
    (tmp_path / "file").touch()
    (tmp_path / "shut").mkdir(0o500)
    with pytest.raises(InputError, match="Cannot write"):
        check_output(tmp_path / out, False)
    check_output(tmp_path / "new/out.csv", False)
    assert {path.name for path in tmp_path.iterdir()} == {"file", "shut"}
