"""Where the stages find each other's outputs, relative to the workspace. dvc.yaml lists the same."""

from pathlib import Path

CORPUS = Path("data/corpus")
PHOTOS = CORPUS / "photos"  # the sample's
SOURCES = CORPUS / "sources"  # captions in the source language alone
GENERAL = CORPUS / "general"  # pairs that are no captions, for the lessons
INVENTORY = CORPUS / "inventory"  # training.json and tests.json
TOKENS = Path("data/tokens")
BPE = Path("data/bpe")
MASK = Path("data/mask.json")
FEATURES = Path("data/features")
SYNTHETIC = Path("data/synthetic")
DISTILLED = Path("data/distilled")
LESSONS = Path("data/lessons")

SETTINGS = Path("runs/settings")
PARAMS = SETTINGS / "params.json"  # params.yaml, as the plans saw it
IMAGES = Path("runs/images")
REVERSE = Path("runs/reverse")
TEACHERS = Path("runs/teachers")
PRETRAINED = Path("runs/pretrained")
MODELS = Path("runs/models")
WEIGHED = Path("runs/weighed")
SOURCE_MODELS = Path("runs/source_models")  # of the description branch
CURVES = Path("runs/curves")
TRANSLATIONS = Path("runs/translations")
EVALUATION = Path("runs/evaluation")
METRICS = Path("metrics")
REPORT = Path("report")
RESUME = Path(".resume")
AT_WORK = Path(".dvc/tmp/stages")  # a locked file for each stage that is running
CODE = Path(__file__).parents[1]  # holds pipeline/ and stages/
