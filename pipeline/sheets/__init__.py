"""A table in, and the same table out with its translations."""
