"""Questions about a grown tree: its segments, its scores and its stability."""
