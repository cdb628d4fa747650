"""Keeps the C allocator from giving a step's memory back to the system after every step."""

import torch


def keep_freed_memory() -> None:
    """Raise glibc's two thresholds as far as they go by themselves. Elsewhere this does nothing.

    glibc returns free heap once it exceeds twice the largest block freed so far, counting blocks
    up to 32 MiB (see M_MMAP_THRESHOLD in ``man mallopt``). A small model frees only small blocks,
    so each step faults the same pages in again. One large block, never touched, prevents that.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
