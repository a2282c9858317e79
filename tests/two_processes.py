"""Trains on fixed batches and saves what it saw, alone or under torchrun."""

import sys

import numpy as np
import torch

from pipeline.models.gaussian import Gaussian
from pipeline.ops import distributed
from pipeline.training.step import Step

from .helpers import random_pairs, small_run, small_system

Gaussian.sample = lambda self: self.location + self.scale  # each process would draw its own noise
distributed.join("cpu")
run = small_run("vmmt_c", "kl_free_bits=0.1", "latent.image_weight=1", "latent.image_nats=0")
system = small_system(run)
step = Step(system, random_pairs(40), run)
batches = np.split(np.arange(40), [7, 8, 20, 31]) * 4  # the second leaves one process no sentence
logs = torch.stack([step(rows, update, 0.003) for update, rows in enumerate(batches, 1)])
if distributed.rank() == 0:
    scores = system.log_probability(step.pairs.batch(np.arange(40)))
    saved = {
        "processes": distributed.processes(),
        "floor_binds": logs[:, step.names.index("floor_binds")],
        "results": [logs, scores],
    }
    torch.save(saved, sys.argv[1])
