"""From files and DataFrames to columns of raw cells."""
