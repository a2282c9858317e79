"""The text-only baseline."""

from ..system import System


class NMT(System):
    """Cross-entropy alone: the seam's own behaviour."""
