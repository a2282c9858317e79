"""A search in which the photo chooses among the senses of a word."""
