"""Engines: what translates and scores sentences. translating/engine.py says what one must do."""
