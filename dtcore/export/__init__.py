"""A tree as pictures, rules, SQL, Python, a report and handouts."""
