"""What the panels show. A view turns the session into the lines that fit, and takes the arrows."""
