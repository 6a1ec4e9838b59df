"""Growing and editing trees, on any `Dataset`."""
