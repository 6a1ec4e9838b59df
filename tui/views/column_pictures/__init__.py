"""The pictures of the Column view, and their parts."""
