"""A tree as rules, pictures, SQL and Python, and predictions as CSV."""
