"""Helpers for arrays, text and files, which know nothing of trees."""
