"""From raw sentences to ids and back."""
