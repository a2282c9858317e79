"""Lessons: the pairs that teach a base terms, marks, letters, and text that is no Multi30k caption."""
