import numpy as np
import pytest
import torch

from wbm.data import ett
from wbm.data.base import Folders
from wbm.data.ett import ETT
from wbm.errors import InputError

HEADER = "date,HUFL,HULL,MUFL,MULL,LUFL,LULL,OT\n"
# Each value tells its row.
RAMP = HEADER + "".join(f"day{f',{row}' * 7}\n" for row in range(15000))


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path, tmp_path / "cache")


def write(folders, text):
    (folders.data / "ett").mkdir(exist_ok=True)
    (folders.data / "ett/ETTh1.csv").write_text(text)


def test_windows_cover_each_split_and_targets_never_cross_into_another(folders):
    write(folders, RAMP)
    data = ETT(verify=False).load(folders, 0)
    assert data.facts["source"] == "unverified"
    train = np.arange(8640)
    splits = [(data.train, 336, 8640), (data.validation, 8640, 11520), (data.test, 11520, 14400)]
    for split, start, end in splits:
        windows = torch.cat([split.inputs[..., 6], split.targets[..., 6]], dim=1)
        rows = (windows * train.std() + train.mean()).round().long()
        assert torch.equal(rows, torch.arange(start, end - 95)[:, None] + torch.arange(-336, 96))
    assert data.train.inputs.untyped_storage().nbytes() == 14400 * 7 * 4

    thinned = ETT(verify=False, stride=50).load(folders, 0)
    assert torch.equal(thinned.test.targets, data.test.targets[::50])


def test_the_real_file(external, tmp_path):
    path = external("data/ett/ETTh1.csv")
    data = ETT().load(Folders(path.parents[1], tmp_path), 0)
    assert data.facts["source"] == "published"
    assert (data.test.inputs.shape, data.test.targets.shape) == ((2785, 336, 7), (2785, 96, 7))
    raw = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 8))
    expected = (raw[14304:14400] - raw[:8640].mean(0)) / raw[:8640].std(0)
    torch.testing.assert_close(data.test.targets[-1], torch.from_numpy(expected).float())


def test_a_missing_file_is_downloaded_by_load_alone(folders, serve, monkeypatch):
    monkeypatch.setitem(ett.FILES, "ETTh2", serve("ett/ETTh2.csv", RAMP.encode()))
    source = ETT(station="ETTh2")
    before = source.fingerprint(folders)
    assert not list(folders.data.iterdir())
    assert len(source.load(folders, 0).test) == 2785
    assert ETT(station="ETTh2", verify=False).fingerprint(folders) == before


def test_another_file_needs_verify_off_and_is_identified_by_its_content(folders):
    with pytest.raises(InputError, match="is missing"):
        ETT(verify=False).fingerprint(folders)
    write(folders, RAMP)
    with pytest.raises(InputError, match="SHA-256"):
        ETT().load(folders, 0)
    before = ETT(verify=False).fingerprint(folders)
    write(folders, RAMP.replace(",5,", ",5.5,"))
    assert ETT(verify=False).fingerprint(folders) != before


BAD_FILES = {
    "Cannot read": "",
    "rows, and 14400 are needed": RAMP[:100_000],
    "not found.*OT": RAMP.replace("OT", "oil"),
    "five": RAMP.replace("day,5,", "day,five,"),
    "no finite HUFL in data row 6": RAMP.replace("day,5,", "day,,"),
    "constant": HEADER + "day,1,1,1,1,1,1,1\n" * 14400,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_explained(message, folders):
    write(folders, BAD_FILES[message])
    with pytest.raises(InputError, match=message):
        ETT(verify=False).load(folders, 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"station": "ETTm1"},
        {"stride": 0},
        {"horizon": 2881},
        {"look_back": 8600},
        {"look_back": 1.5},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=f"dataset.{next(iter(settings))}"):
        ETT(**settings)
