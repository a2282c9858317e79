"""Finding translations with a trained system."""
