"""A page or a Markdown file in, and the same one out with its text translated."""
