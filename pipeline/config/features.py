"""The settings of the image features."""

from typing import Annotated

from .types import Control, Count, Precision, Section, one_of


class Features(Section):
    extractor: Annotated[str, one_of("resnet50", "vgg16")]
    weights: str
    precision: Precision
    batch_size: Count
    standardize: bool
    control: Control
    grid: Count = 0
