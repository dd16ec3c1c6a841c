"""Run folders: their layout, and whether a config still stands for one."""
