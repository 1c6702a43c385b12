"""Studies: grids of scenarios, contenders, overrides and seeds, and their reports.

This page imports nothing, so that a worker loads neither SciPy nor Matplotlib.
"""
