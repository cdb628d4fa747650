"""From a config to a run to its record; sweeps; W&B."""
