"""Mirroring a run to W&B. Nothing that goes wrong here reaches the run.

Online, epochs are sent as they end, and every attempt at a run resumes one W&B run. Offline, W&B
cannot resume, and segments with one id overwrite each other when they are synced. So an offline
run is written in one piece when it ends, as is an online run whose server was lost.
"""

import json
import logging
import netrc
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from wbm.runs import records
from wbm.runs.config import Config
from wbm.runs.records import History, Record
from wbm.storage import write_text

# The summary's key for the whole record. It is text, which W&B neither flattens nor rounds.
RECORD = "record"
# The file with the run's id. That has a random part, so that a run that is trained anew never
# continues an earlier history, and never meets an id that W&B retired when its run was deleted.
ID = "wandb-id"
INIT_SECONDS, FINISH_SECONDS = 30.0, 120.0

log = logging.getLogger(__name__)


class Tracker:
    """A context around one attempt at a run. Call ``follow`` as it trains, and then ``finish``."""

    outage: ClassVar[bool] = False  # so that a worker waits for a lost server once, not once a run

    def __init__(self, config: Config, folder: Path) -> None:
        self.config, self.folder = config, folder
        self._enabled = config.wandb.mode != "disabled"
        self._live: Any = None
        self._next_epoch = 1

    def __enter__(self) -> Self:
        if self._enabled:
            with self._online():
                mode = choose_mode(self.config.wandb.mode)
                self._enabled = mode != "disabled"
                if mode == "online" and not Tracker.outage:
                    self._live = self._connect()
                    self._next_epoch = self._live.summary.get("epoch", 0) + 1  # its step is 0
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if self._live:
            with self._online():
                if not isinstance(error, Exception):  # a signal: the run will go on later
                    self._live.mark_preempting()
                self._live.finish(exit_code=1)

    def follow(self, history: History) -> None:
        """Send the epochs that the server lacks."""
        if self._live and len(history) >= self._next_epoch:
            with self._online():
                _log(self._live, history[self._next_epoch - 1 :])
                self._next_epoch = len(history) + 1

    def finish(self, record: Record, history: History) -> None:
        if not self._enabled:
            return
        # Left there, an earlier attempt's failure could be synced over this result.
        for earlier in self.folder.glob("wandb/offline-run-*"):
            shutil.rmtree(earlier, ignore_errors=True)
        self.follow(history)
        if self._live:
            with self._online():
                self._conclude(self._live, record, history)
                self._live = None
                return
        try:
            run = self._start("offline", self._kept_id() or self._new_id())
            _log(run, history)
            self._conclude(run, record, history)
        except Exception as error:
            log.warning("W&B has no copy of %s: %s", self.folder.name, error)

    @contextmanager
    def _online(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("W&B failed, so runs are logged offline: %s", error)
            Tracker.outage, self._live = True, None

    def _connect(self) -> Any:
        import wandb

        if kept := self._kept_id():
            # W&B refuses the id of a deleted run, in a way that looks much like an outage.
            try:
                return self._start("online", kept)
            except wandb.Error:
                wandb.teardown()  # its service would keep the id, which an offline run may need
        return self._start("online", self._new_id())

    def _kept_id(self) -> str | None:
        path = self.folder / ID
        return path.read_text().strip() if path.exists() else None

    def _new_id(self) -> str:
        return f"{self.folder.name.rpartition('-')[2]}-{secrets.token_hex(4)}"

    def _start(self, mode: Literal["online", "offline"], run_id: str) -> Any:
        import wandb

        options = self.config.wandb
        settings = wandb.Settings(
            silent=True,
            console="off",
            init_timeout=INIT_SECONDS,
            finish_timeout=FINISH_SECONDS,
            finish_timeout_raises=True,
        )
        if mode == "offline":  # written after the fact, when the machine's load says nothing
            settings.x_disable_stats = settings.x_disable_meta = True
        run = wandb.init(
            mode=mode,
            entity=options.entity,
            project=options.project,
            group=options.group,
            id=run_id,
            name=self.folder.name[-128:],  # the server's limit
            tags=[self.config.profile],
            config=self.config.described(),
            dir=self.folder,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=settings,
        )
        write_text(self.folder / ID, f"{run_id}\n")
        return run

    def _conclude(self, run: Any, record: Record, history: History) -> None:
        import wandb

        picture = self.folder / records.PICTURE
        if record["status"] == "done" and picture.exists():
            run.log({"prediction": wandb.Image(str(picture))})
        outcome = {"status": record["status"], "reason": record.get("reason", "")}
        whole = {RECORD: json.dumps(records.finite(record)), "epochs_done": len(history)}
        run.summary.update(record["metrics"] | outcome | whole)
        run.finish(exit_code=int(record["status"] != "done"))


def choose_mode(asked: str) -> str:
    """``online`` only with a login. ``auto`` also obeys ``WANDB_MODE`` and ``wandb offline``."""
    if asked in ("offline", "disabled"):
        return asked
    if asked == "auto" and not find_spec("wandb"):
        return "disabled"
    import wandb

    own = wandb.setup().settings.mode
    if asked == "auto" and own in ("offline", "dryrun", "disabled"):
        return "disabled" if own == "disabled" else "offline"
    if is_logged_in():
        return "online"
    if asked == "online":
        log.warning("wandb.mode=online needs `wandb login`. Logging offline.")
    return "offline"


def is_logged_in() -> bool:
    """Whether W&B has credentials. Unlike ``wandb.login``, it is silent and writes no file."""
    import wandb

    settings = wandb.setup().settings
    if settings.api_key or settings.identity_token_file:
        return True
    with suppress(OSError, netrc.NetrcParseError):
        logins = netrc.netrc(Path(os.environ.get("NETRC", "~/.netrc")).expanduser())
        return urlsplit(settings.base_url).netloc in logins.hosts
    return False


def _log(run: Any, rows: History) -> None:
    for row in rows:
        run.log(row, step=int(row["epoch"]), commit=True)
