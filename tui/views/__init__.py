"""The panels' contents. A view turns the session into lines, and takes the arrow keys."""
