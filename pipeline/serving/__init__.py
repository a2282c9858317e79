"""Translators behind HTTP: LibreTranslate's API, and the demo's page."""
