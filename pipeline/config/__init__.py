"""Settings: their types, how params.yaml is read, and what each training run sees of them."""
