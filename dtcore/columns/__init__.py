"""From raw columns to a `Table` of numbers, dates and categories."""
