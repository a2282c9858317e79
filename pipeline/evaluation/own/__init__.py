"""One file for each metric of your own, which evaluate.metrics lists by the file's name."""
