"""The translation systems by name. This module does not import them, so it loads without torch."""

from typing import NamedTuple


class Entry(NamedTuple):
    cls: str  # in models/systems/NAME.py
    reads: tuple[str, ...] = ()  # the optional fields of `Run` that the system is given


SYSTEMS = {
    "nmt": Entry("NMT"),
    "vmmt_f": Entry("FixedPrior", ("images", "latent", "kl_free_bits")),
    "vmmt_c": Entry("ConditionalPrior", ("images", "latent", "kl_free_bits")),
    "model_g": Entry("ModelG", ("images", "latent", "kl_free_bits")),
    "imagination": Entry("Imagination", ("images", "imagination")),
    "gated": Entry("Gated", ("images",)),
}

ENSEMBLE = "ensemble"  # its name in the results

# The description models, named SOURCE_TARGET. An mlm sees the image, and an lm does not.
VARIANTS = ("mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm")
DESCRIBERS = ("lm", *VARIANTS)
