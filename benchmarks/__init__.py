"""Timings and peak memory of the models and losses, for docs/performance.md."""
