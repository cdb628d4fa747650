"""Write the files that docs/own-data.md uses: simulated sensors with two kinds of fault."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wbm.errors import InputError
from wbm.files.writing import check_output


def readings(count: int, rng: np.random.Generator) -> pd.DataFrame:
    site = rng.choice(["harbour", "park", "ring road"], count)
    traffic, wind = rng.gamma(4, 150, count), rng.gamma(3, 1.2, count)
    temperature = rng.normal(14, 8, count)
    background = pd.Series(site).map({"harbour": 1.2, "park": 0.4, "ring road": 2.0}).to_numpy()
    co = background + traffic / 130 / (1 + wind / 3) + 0.04 * np.abs(temperature - 16)
    columns = {"site": site, "traffic": traffic.round(), "wind": wind.round(1)}
    return pd.DataFrame(columns | {"temperature": temperature.round(1), "CO": co.round(2)})


def sensors(rng: np.random.Generator) -> pd.DataFrame:
    """A lab measures CO in trays of 16 vials. It mixes up 6 in each, and 5% of results spike."""
    table = readings(3200, rng)
    co = table["CO"].to_numpy() + rng.normal(0, 0.05, len(table))
    for start in range(0, len(table), 16):
        mixed = start + rng.choice(16, 6, replace=False)
        co[mixed] = co[np.roll(mixed, 1)]
    co += (rng.random(len(table)) < 0.05) * 5 * rng.standard_cauchy(len(table))
    table["CO"] = co.round(2)
    table.insert(0, "tray", np.arange(len(table)) // 16 + 1)
    for name in ("wind", "CO"):
        table.loc[rng.random(len(table)) < 0.01, name] = -200
    return table


def hourly(rng: np.random.Generator) -> pd.DataFrame:
    hours = np.arange(60 * 24)
    co = 2 + np.sin(2 * np.pi * hours / 24) + 0.5 * np.sin(2 * np.pi * hours / 168)
    co += rng.normal(0, 0.1, len(co)) + (rng.random(len(co)) < 0.03) * rng.gamma(2, 5, len(co))
    times = pd.date_range("2025-03-01", periods=len(hours), freq="h")
    return pd.DataFrame({"time": times, "CO": co.round(2)})


def fields(rng: np.random.Generator, count: int = 128, size: int = 16) -> dict[str, np.ndarray]:
    """Smooth random fields, and the same after diffusion."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(size, 1 / size)] * 2))
    spectrum = np.fft.fft2(rng.normal(0, size / 16, (count, size, size))) / (1 + frequency) ** 2
    after = spectrum * np.exp(-0.1 * frequency**2)
    return {"before": np.fft.ifft2(spectrum).real, "after": np.fft.ifft2(after).real}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--force", action="store_true", help="replace existing files")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    tables = {
        "sensors.csv": sensors(rng),
        "new.csv": readings(5, rng).rename(columns={"CO": "true CO"}),
        "hourly.csv": hourly(rng),
        "checked.csv": readings(400, np.random.default_rng(1)),
    }
    arrays: dict[str, dict[str, Any]] = {"heat.npz": fields(rng), "finer.npz": fields(rng, 20, 32)}
    arrays["heat.npz"]["after"][:, 4:6, 9:12] = np.nan  # a dead part of the camera
    try:
        for name in (*tables, *arrays):
            check_output(options.folder / name, options.force)
    except InputError as error:
        parser.exit(1, f"error: {error}\n")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(options.folder / name, index=False)
    for name, pair in arrays.items():
        np.savez(options.folder / name, **pair)
    print(f"Wrote {', '.join([*tables, *arrays])} to {options.folder}")


if __name__ == "__main__":
    main()
