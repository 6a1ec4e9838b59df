"""Typed columns, and the table that gives each column and row its role."""
