"""Numerical checks of the papers' propositions, on problems small enough to solve exactly.

A check takes a random generator and returns measurements. ``wbm.report`` judges and draws them.
"""
