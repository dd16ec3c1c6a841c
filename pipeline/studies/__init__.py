"""Sweeps: one file -> many trials, each an ordinary run. Start at `sweeping.py`."""
