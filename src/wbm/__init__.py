"""Training regression models on noisy data."""
