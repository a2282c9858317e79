"""Scores for translations, and whether their differences are real."""
