"""The commit that each well-known encoder's name stands for."""

from pathlib import Path

DEFAULT = "timm/resnet50.a1_in1k"
REVISIONS = {
    DEFAULT: "767268603ca0cb0bfe326fa87277f19c419566ef",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}


def pinned(repository: str) -> tuple[str, str | None]:
    """The name and revision of OWNER/NAME or OWNER/NAME@REVISION."""
    name, _, revision = (
        (repository, "", "") if Path(repository).exists() else repository.partition("@")
    )
    return name, revision or REVISIONS.get(name)
