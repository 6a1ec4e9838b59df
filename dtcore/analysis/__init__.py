"""Questions about a grown tree: its scores, its important columns and its stability."""
