"""Time series: from a file to windows, and from windows to what the forecaster reads."""
