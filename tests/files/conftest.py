import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    wind, site = rng.gamma(3, 1.2, 60).round(2), rng.choice(["café", "park"], 60)
    time = pd.date_range("2025-03-11", periods=60, freq="6h")
    return pd.DataFrame({"time": time, "site": site, "wind": wind, "CO": (9 - wind).round(2)})


@pytest.fixture
def save(tmp_path):
    def write(frame, before="", after="", encoding="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes((before + frame.to_csv(index=False, **options) + after).encode(encoding))
        return path

    return write
