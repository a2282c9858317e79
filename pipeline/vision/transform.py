"""How a photo is cut and scaled for a network."""

import re
from dataclasses import dataclass
from typing import Self

from PIL import Image

from ..support.errors import InputError

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
WORDING = re.compile(
    r"RGB, (resize|squash|pad) (\d+)(?: (\w+))?, centre crop (\d+), "
    r"(?:ImageNet normalisation|mean ([-\d. ]+), deviation ([\d. ]+))"
)


@dataclass(frozen=True)
class Transform:
    """By default torchvision's. Feature files and models store it as its `str`."""

    size: int = 256
    crop: int = 224
    fit: str = "resize"  # the shorter side to `size`; squash: both sides; pad: the longer one
    interpolation: str = "bilinear"
    mean: tuple[float, ...] = MEAN
    deviation: tuple[float, ...] = DEVIATION

    def __str__(self) -> str:
        method = "" if self.interpolation == "bilinear" else f" {self.interpolation}"
        mean, deviation = (" ".join(map(str, x)) for x in (self.mean, self.deviation))
        usual = (self.mean, self.deviation) == (MEAN, DEVIATION)
        scaling = "ImageNet normalisation" if usual else f"mean {mean}, deviation {deviation}"
        return f"RGB, {self.fit} {self.size}{method}, centre crop {self.crop}, {scaling}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := WORDING.fullmatch(text)):
            raise InputError(f"this vmmt does not know the transform {text!r}")
        fit, size, interpolation, crop, *scaling = match.groups()
        mean, deviation = (
            (tuple(map(float, x.split())) for x in scaling) if scaling[0] else (MEAN, DEVIATION)
        )
        return cls(int(size), int(crop), fit, interpolation or "bilinear", mean, deviation)

    def __call__(self, image: Image.Image) -> Image.Image:
        """The resize and the centre crop, in one step."""
        method = Image.Resampling[self.interpolation.upper()]
        if self.fit == "pad":
            side = max(image.size)
            square = Image.new("RGB", (side, side), tuple(round(255 * x) for x in self.mean))
            square.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
            image = square
        width, height = (
            self.size if self.fit == "squash" else int(self.size * side / min(image.size))
            for side in image.size
        )
        left, top = round((width - self.crop) / 2), round((height - self.crop) / 2)
        x, y = image.width / width, image.height / height
        right, bottom = (left + self.crop) * x, (top + self.crop) * y
        box = left * x, top * y, min(right, image.width), min(bottom, image.height)
        return image.resize((self.crop, self.crop), method, box)
