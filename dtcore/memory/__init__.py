"""The search for splits, which serves the candidate table, the gain curve and growing alike.

`batch` keeps rows sorted, `scan` scores every cut of an order, `thresholds` and `categories` find
each column's best, and `choose` picks a column.
"""
