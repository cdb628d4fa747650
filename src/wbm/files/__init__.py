"""Users' own tables, time series and fields. Only ``features`` and ``sources`` import torch."""
