"""The HTML report, and comparisons between experiments."""
