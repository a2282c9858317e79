"""Runs the stages of the graph side by side, here or on a Slurm cluster."""
