"""The arithmetic written out, and the reasons in words."""
