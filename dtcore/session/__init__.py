"""What a user does to a model, step by step, with nothing of the screen in it."""
