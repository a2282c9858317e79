"""From photos to feature vectors."""
