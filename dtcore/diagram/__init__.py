"""The tree as a top-down picture. The explorer and every export draw from the same layout."""
