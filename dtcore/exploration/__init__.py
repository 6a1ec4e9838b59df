"""What the explorer does to a model, with nothing of the screen in it."""
