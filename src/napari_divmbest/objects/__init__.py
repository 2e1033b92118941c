"""Splitting, editing, measuring and following objects."""
