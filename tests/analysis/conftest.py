import pytest

from wbm.runs import identity, records


@pytest.fixture(scope="session")
def fabricate():
    """Write a record for a config, with a made-up error. None stands for a run that diverged."""

    def write(folder, config, error, *, fingerprint="data", metrics=None, history=(), **fields):
        run = folder / config.name(fingerprint)
        names = ["test_mae", "test_relative_l1"]
        scores = {f"baseline_{name}": 10.0 for name in names}
        if error is not None:
            scores |= dict.fromkeys([*names, "validation_mae"], error)
        record = {
            "format_version": records.FORMAT_VERSION,
            "name": run.name,
            "key": identity.key(config.described()),
            "code": {},
            "fingerprint": fingerprint,
            "ended": records.now(),
            "status": "diverged" if error is None else "done",
            "metrics": scores | (metrics or {}),
            "config": config.model_dump(mode="json", exclude={"data_dir", "cache_dir", "runs_dir"}),
            "data": {"source": "regenerated"},
            "train_seconds": 1.0,
            "device": "cpu",
        }
        records.write_history(run, list(history))
        records.write_result(run, record | fields)

    return write
