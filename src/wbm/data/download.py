"""Files that are downloaded once and checked at every use."""

import logging
from dataclasses import dataclass
from pathlib import Path

from wbm.errors import InputError, require
from wbm.storage import replacing, sha256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    url: str
    name: str  # relative to the data folder
    sha256: str

    def fetch(self, folder: Path) -> Path:
        """The path of the verified file. One that is already there is never replaced."""
        path = folder / self.name
        try:
            if not path.exists():
                self._download(path)
            digest = sha256(path)
        except OSError as error:  # which includes every network error
            raise InputError(f"Cannot get {path.name}: {error}. {self._advice(path)}") from error
        require(
            digest == self.sha256,
            f"{path} is cut off or altered: its SHA-256 is {digest}, not {self.sha256}. "
            f"Move it away, and it is downloaded again from {self.url}.",
        )
        return path

    def _download(self, path: Path) -> None:
        import pooch

        # Not pooch.retrieve, which leaves a file that only its owner can read.
        with replacing(path) as partial:
            log.info("Downloading %s", self.url)
            pooch.HTTPDownloader(progressbar=True, timeout=30)(self.url, str(partial), None)
            require(
                pooch.file_hash(str(partial)) == self.sha256,
                f"The download of {path.name} has the wrong checksum. {self._advice(path)}",
            )

    def _advice(self, path: Path) -> str:
        return f"Download {self.url} yourself and put it at {path.absolute()}."
