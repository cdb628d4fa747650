import multiprocessing
import os
import signal
import threading
import time

import pytest
import torch

from wbm.data.cache import SampleCache
from wbm.errors import InputError

fork = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def squares(numbers):
    return torch.tensor(list(numbers), dtype=torch.float32)[:, None].square().repeat(1, 100)


class Recording:
    def __init__(self):
        self.starts = []

    def __call__(self, numbers):
        self.starts.append(numbers.start)
        return squares(numbers)


def test_only_missing_blocks_are_generated(tmp_path, capsys):
    generate = Recording()
    cache = SampleCache(tmp_path, generate, 4)
    assert torch.equal(cache.samples([9, 1, 2]), squares([9, 1, 2]))
    assert "8/8" in capsys.readouterr().err
    assert torch.equal(cache.samples(range(12)), squares(range(12)))
    assert generate.starts == [0, 8, 4]


def test_a_full_cache_is_read_without_writing(tmp_path):
    SampleCache(tmp_path, squares, 4).samples(range(4))
    (tmp_path / ".lock").unlink(missing_ok=True)
    changed = tmp_path.stat().st_mtime_ns
    assert torch.equal(SampleCache(tmp_path, None, 4).samples(range(4)), squares(range(4)))
    assert tmp_path.stat().st_mtime_ns == changed


def test_blocks_are_generated_side_by_side_and_the_thread_count_is_restored(tmp_path):
    both = threading.Barrier(2, timeout=30)

    def generate(numbers):
        both.wait()
        assert torch.get_num_threads() == 1
        return squares(numbers)

    torch.set_num_threads(2)
    try:
        assert torch.equal(SampleCache(tmp_path, generate, 4).samples(range(8)), squares(range(8)))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_damage_anywhere_in_a_block_never_reaches_the_samples(tmp_path, caplog):
    cache = SampleCache(tmp_path, squares, 4)
    cache.samples(range(8))
    first, second = sorted(tmp_path.glob("*.h5"))
    intact = first.read_bytes()
    flipped = [
        intact[:i] + bytes([intact[i] ^ 0x10]) + intact[i + 1 :] for i in range(0, len(intact), 41)
    ]
    for damaged in [b"", b"text", intact[:-50], second.read_bytes(), *flipped]:
        first.write_bytes(damaged)
        assert torch.equal(cache.samples(range(4)), squares(range(4)))
    assert f"{first} is damaged" in caplog.text


def test_an_unwritable_cache_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cache_dir"):
        SampleCache(tmp_path / "file" / "cache", squares, 4).samples(range(4))


def test_two_processes_generate_each_block_once(tmp_path):
    together, log = fork.Barrier(2), tmp_path / "log"

    def generate(numbers):
        with log.open("a") as file:
            print(numbers.start, file=file)
        time.sleep(0.1)
        return squares(numbers)

    def run():
        together.wait()
        samples = SampleCache(tmp_path / "cache", generate, 4).samples(range(12))
        assert torch.equal(samples, squares(range(12)))

    processes = [fork.Process(target=run, daemon=True) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    assert [process.exitcode for process in processes] == [0, 0]
    assert log.read_text().split() == ["0", "4", "8"]


def test_a_kill_while_writing_leaves_only_whole_blocks(tmp_path):
    def generate(numbers):
        if numbers.start == 4:  # die with this block written, but not yet in its place
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        return squares(numbers)

    process = fork.Process(target=SampleCache(tmp_path, generate, 4).samples, args=(range(12),))
    process.start()
    process.join(60)
    assert process.exitcode == -signal.SIGKILL
    assert [path.name for path in tmp_path.glob("samples-*")] == ["samples-0000-0003.h5"]
    assert list(tmp_path.glob(".partial-*"))

    resumed = Recording()
    assert torch.equal(SampleCache(tmp_path, resumed, 4).samples(range(12)), squares(range(12)))
    assert resumed.starts == [4, 8]
    assert not list(tmp_path.glob(".partial-*"))
