"""The parts that views are drawn with. Nothing here knows the session."""
