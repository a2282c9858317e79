"""From presets to settings, and from settings to what each training run reads."""
