"""Numerical checks of the papers' propositions, on problems small enough to solve exactly.

A check takes a random generator and returns measurements. ``wbm.analysis`` judges and draws them.
"""
