"""Robust WBM's model of the noise. It is fitted on the host, in NumPy, as training goes."""
