"""The `Dataset` whose rows are in memory, and what makes it fast.

Each feature is indexed once, and the index follows the rows from level to level. A column with few
values is kept as `binned` values, which the plain splitter scores. A column of numbers with many is
kept in sorted `orders`, which the `kernel` scores by a `scan` of running sums.
"""
