"""Tensor operations that have a fast CPU kernel beside their plain torch version."""
