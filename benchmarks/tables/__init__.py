"""The figures of docs/tables.md. Run `python -m benchmarks.tables --help`."""
