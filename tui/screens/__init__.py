"""The full screens: the chooser, the set-up view and the explorer."""
