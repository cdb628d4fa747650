import errno
import runpy
import sys
from pathlib import Path

import pytest

from wbm.data import ett
from wbm.errors import InputError


def test_a_file_is_downloaded_once(serve, tmp_path):
    download = serve("ett/a.csv", b"content")
    assert download.fetch(tmp_path).read_bytes() == b"content"
    serve("ett/a.csv", b"content", status=404)
    assert download.fetch(tmp_path) == tmp_path / "ett/a.csv"


@pytest.mark.parametrize("fault", [{"status": 404}, {"body": b"con"}, {"body": b"CONTENT"}])
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(fault, serve, tmp_path):
    download = serve("a.csv", b"content", **fault)
    with pytest.raises(InputError) as error:
        download.fetch(tmp_path)
    assert f"{download.url} yourself and put it at {tmp_path / 'a.csv'}" in str(error.value)
    assert not list(tmp_path.iterdir())


def test_an_altered_file_is_refused_and_kept(serve, tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="cut off or altered"):
        serve("a.csv", b"content").fetch(tmp_path)
    assert (tmp_path / "a.csv").read_text() == "mine"


def test_a_read_only_folder_serves_what_it_has(serve, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    (tmp_path / "a.csv").write_text("content")
    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions would not stop root
    assert serve("a.csv", b"content").fetch(tmp_path).read_text() == "content"
    with pytest.raises(InputError, match=r"Read-only.*put it at .*b\.csv"):
        serve("b.csv", b"content").fetch(tmp_path)


def test_the_script_fetches_what_it_can_and_reports_the_rest(serve, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(ett.FILES, "ETTh1", serve("ett/ETTh1.csv", b"one", status=500))
    monkeypatch.setitem(ett.FILES, "ETTh2", serve("ett/ETTh2.csv", b"two"))
    monkeypatch.setattr(sys, "argv", ["fetch_data.py", "--data-dir", str(tmp_path)])
    assert runpy.run_path(str(Path(__file__).parents[2] / "scripts/fetch_data.py"))["main"]() == 1
    assert f"put it at {tmp_path / 'ett/ETTh1.csv'}" in capsys.readouterr().err
    assert (tmp_path / "ett/ETTh2.csv").read_bytes() == b"two"
