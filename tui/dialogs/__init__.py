"""Small screens that ask for something and go away."""
