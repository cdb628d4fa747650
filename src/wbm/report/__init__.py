"""From run records to statistics, figures and verdicts. Nothing here trains a model."""
