"""Pretrained translators from Hugging Face: their files, tokenisers and layers."""
