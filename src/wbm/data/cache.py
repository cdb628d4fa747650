"""Generated samples, kept in HDF5 blocks that any number of processes can share."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from wbm.errors import InputError
from wbm.storage import is_locked, lock, replacing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SampleCache:
    """Samples by number, each generated on first use together with the rest of its block.

    ``generate`` maps sample numbers to a tensor with one row for each. A block is one file, written
    whole, so an interrupted generation keeps its finished blocks and nothing of the others.
    """

    folder: Path
    generate: Callable[[range], Tensor]
    block_size: int

    def samples(self, numbers: Sequence[int]) -> Tensor:
        starts = sorted({number - number % self.block_size for number in numbers})
        blocks = self._read_all(starts)
        if len(blocks) < len(starts):
            try:
                blocks |= self._complete([start for start in starts if start not in blocks])
            except OSError as error:
                raise InputError(
                    f"Cannot write the cache in {self.folder}: {error}. Choose another cache_dir."
                ) from error
        places = (divmod(number, self.block_size) for number in numbers)
        return torch.stack([blocks[block * self.block_size][row] for block, row in places])

    def _complete(self, starts: list[int]) -> dict[int, Tensor]:
        if is_locked(self.folder / ".lock"):
            log.info("Waiting for another process that is generating %s", self.folder)
        with lock(self.folder / ".lock"):
            for leftover in self.folder.glob(".partial-*"):  # of a process that was killed
                leftover.unlink()
            blocks = self._read_all(starts)
            missing = [start for start in starts if start not in blocks]
            return blocks | self._generate_all(missing) if missing else blocks

    def _generate_all(self, starts: list[int]) -> dict[int, Tensor]:
        # One single-threaded worker per block scales better than threads inside small FFTs, and
        # the values then do not depend on the number of cores.
        threads = torch.get_num_threads()
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        progress = tqdm(
            desc=f"Generating {self.folder.name}",
            total=len(starts) * self.block_size,
            unit="sample",
            smoothing=0,
        )
        blocks = {}
        try:
            for start, block in zip(starts, pool.map(self._generate_one, starts), strict=True):
                blocks[start] = block
                progress.update(self.block_size)
        finally:
            pool.shutdown(cancel_futures=True)
            progress.close()
            torch.set_num_threads(threads)
        return blocks

    def _generate_one(self, start: int) -> Tensor:
        import h5py

        path = self._path(start)
        if path.exists():
            log.warning("%s is damaged, and is generated again", path)
        block = self.generate(range(start, start + self.block_size))
        # The latest format checksums the file's structure, and fletcher32 its values.
        with (
            replacing(path) as partial,
            h5py.File(partial, "w", libver="latest", locking=False) as file,
        ):
            file.create_dataset(path.stem, data=block.numpy(), chunks=block.shape, fletcher32=True)
        return block

    def _read_all(self, starts: list[int]) -> dict[int, Tensor]:
        """Those of the blocks that exist and are intact."""
        import h5py

        blocks = {}
        for start in starts:
            path = self._path(start)
            try:
                # A block never changes in place, and HDF5's own locks fail on some cluster disks.
                with h5py.File(path, "r", locking=False) as file:
                    blocks[start] = torch.from_numpy(file[path.stem][()])
            except (OSError, KeyError):
                continue
        return blocks

    def _path(self, start: int) -> Path:
        return self.folder / f"samples-{start:04d}-{start + self.block_size - 1:04d}.h5"
