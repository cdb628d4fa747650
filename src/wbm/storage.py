"""Writing a file whole or not at all, locking it, and naming it by its content."""

import errno
import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from wbm.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def lock(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold a lock, which the system takes from a process that is killed.

    If another holds it and ``wait`` is false, this raises ``BlockingIOError``.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        _flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        try:
            yield
        finally:
            _flock(file, fcntl.LOCK_UN)  # closing is not enough while a forked child lives


def locked_file(path: Path) -> AbstractContextManager[None]:
    """Hold the right to rewrite a file."""
    return lock(path.with_name(f".{path.name}.lock"))


def is_locked(path: Path) -> bool:
    """Whether a process holds the lock. Asking needs no right to write."""
    try:
        with path.open("rb") as file:
            _flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _flock(file: IO[bytes], operation: int) -> None:
    try:
        fcntl.flock(file, operation)
    except OSError as error:
        if error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise InputError(
                f"The file system of {file.name} has no locks (flock: {error.strerror}). Choose a "
                "folder on another one or, on Lustre, have it mounted with the flock option."
            ) from None
        raise


def sha256(path: Path) -> str:
    """The digest of a file. A sweep asks once per run, so an unchanged file is read once."""
    stat = path.stat()
    return _sha256(path.resolve(), stat.st_size, stat.st_ctime_ns)


@lru_cache
def _sha256(path: Path, _size: int, _changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
