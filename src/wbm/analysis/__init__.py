"""From run records to statistics, verdicts, plots and tables. It knows no paper."""
