"""From files and DataFrames to columns of raw cells, and from a cell's text to its value."""
