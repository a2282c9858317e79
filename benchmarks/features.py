"""Feature extraction from JPEG files to HDF5, in images a second."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from pipeline.ops.precision import open_device
from pipeline.vision.extract import Extractor
from pipeline.vision.photos import photo_files
from pipeline.vision.store import FeatureFile
from pipeline.vision.transform import DEVIATION, MEAN
from pipeline.vision.weights import load_network

from .harness import in_turns, per_second, settings, with_ratios


def features(images: Path, scratch: Path) -> dict[str, Any]:
    device, weights = open_device(), settings().features.weights
    photos = sorted(photo_files(images))[: 64 if device.type == "cpu" else 4096]
    network = load_network("resnet50", weights)[0].to(device)
    steps = [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, DEVIATION),
    ]
    transform = transforms.Compose(steps)
    extractors = {
        "ours": Extractor("resnet50", weights, device),
        "ours_fp32": Extractor("resnet50", weights, device, "fp32"),
    }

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
        "precision": {"ours": extractors["ours"].precision, "peer": "fp32"},
        "lowest_cosine_to_peer": round(float(torch.cosine_similarity(ours, plain).min()), 5),
    }
