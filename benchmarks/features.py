"""Feature extraction from JPEG files to HDF5, in images a second."""

from collections.abc import Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from pipeline.ops.precision import open_device
from pipeline.vision.encoder import load_network
from pipeline.vision.extract import Extractor
from pipeline.vision.finding import photo_files
from pipeline.vision.photos import open_photo
from pipeline.vision.store import FeatureFile

from .harness import in_turns, per_second, settings, with_ratios

SIZE = 500, 375


def full_size(photos: Iterable[Path], folder: Path) -> list[Path]:
    """Copies at 500 x 375, the usual size in Flickr30k, so that decoding costs what it does there."""
    folder.mkdir(exist_ok=True)
    copies = []
    for i, photo in enumerate(photos):
        copies.append(folder / f"{i}.jpg")
        open_photo(photo).resize(SIZE, Image.Resampling.BICUBIC).save(copies[-1], quality=95)
    return copies


def features(images: Path, scratch: Path, share: float = 1.0) -> dict[str, Any]:
    device, weights = open_device(), settings().features.weights
    count = max(round(share * (512 if device.type == "cpu" else 4096)), 1)
    photos = full_size(islice(cycle(photo_files(images)), count), scratch / "photos")
    network = load_network("resnet50", weights)[0].to(device)
    extractors = {
        "ours": Extractor("resnet50", weights, device),
        "ours_fp32": Extractor("resnet50", weights, device, "fp32"),
    }
    own = extractors["ours"].transform
    steps = [
        transforms.Resize(own.size, transforms.InterpolationMode(own.interpolation)),
        transforms.CenterCrop(own.crop),
        transforms.ToTensor(),
        transforms.Normalize(own.mean, own.deviation),
    ]
    transform = transforms.Compose(steps)

    @torch.inference_mode()
    def extract(side: str, photos: list[Path]) -> None:
        if side in extractors:
            FeatureFile([photo.name for photo in photos], extractors[side](photos), {}).save(
                scratch / f"{side}.h5"
            )
            return
        with h5py.File(scratch / "peer.h5", "w") as file:
            matrix = file.create_dataset("features", (len(photos), 2048), "f2")
            for i in range(0, len(photos), 32):
                batch = torch.stack(
                    [transform(Image.open(photo).convert("RGB")) for photo in photos[i : i + 32]]
                )
                matrix[i : i + 32] = network(batch.to(device)).cpu().numpy()

    def measure(side: str) -> float:
        return per_second(len(photos), lambda: extract(side, photos))

    sides = [*extractors, "peer"]
    for side in sides:
        extract(side, photos[:32])
    rates = with_ratios(in_turns({side: partial(measure, side) for side in sides}))
    ours, plain = (
        torch.from_numpy(np.array(h5py.File(scratch / f"{side}.h5")["features"])).float()
        for side in ("ours", "peer")
    )
    return rates | {
        "unit": "images/s",
        "photos": f"{len(photos)} of {SIZE[0]} x {SIZE[1]}",
        "precision": {"ours": extractors["ours"].precision, "peer": "fp32"},
        "lowest_cosine_to_peer": round(float(torch.cosine_similarity(ours, plain).min()), 5),
    }
