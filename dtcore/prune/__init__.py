"""Pruning. Each method gives a `Plan`: steps that can be looked at before any is taken.

No method removes a hand-made split, or one on the way to it.
"""
