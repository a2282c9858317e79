"""Sentence pairs as tensors, and the batches drawn from them."""
