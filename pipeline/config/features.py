"""The settings of the image features."""

from typing import Annotated

from pydantic import Field

from .types import Control, Count, Precision, Section, one_of


class Features(Section):
    extractor: Annotated[str, one_of("resnet50", "vgg16", "timm", "siglip")]
    weights: str
    precision: Precision
    batch_size: Count
    standardize: bool
    control: Control
    grid: Annotated[int, Field(ge=0, le=64)] = 0
