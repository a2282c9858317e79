"""Backbones, the systems built on them, and the folder that a model is stored in."""
