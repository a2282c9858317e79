"""One file for each backbone, which model.backbone names."""
