"""Threads, signals, the order of keys, recovery copies and the log of failures."""
