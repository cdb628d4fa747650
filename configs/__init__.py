"""Hydra configs, installed as ``wbm.configs``."""
