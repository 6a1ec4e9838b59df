"""Growing, editing and pruning trees, on any `Dataset`."""
