"""The saved tree."""
