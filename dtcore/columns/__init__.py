"""From raw columns to a `MemoryDataset` of numbers, dates and categories."""
