"""The iOS versions a test iPhone can run, and the settings that vary its behaviour."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Route(Enum):
    """How a host reaches Instruments."""

    HANDSHAKE_ONLY_TLS = auto()
    SECURE_PROXY = auto()
    OUTSIDE_TUNNEL = auto()
    OWN_TUNNEL = auto()


@dataclass(frozen=True)
class Model:
    version: tuple[int, int, int]
    build: str
    product_type: str
    route: Route
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def major(self) -> int:
        return self.version[0]

    @property
    def product_version(self) -> str:
        return ".".join(map(str, self.version)).removesuffix(".0")

    @property
    def image_type(self) -> str:
        return "Personalized" if self.major >= 17 else "Developer"


# Which release logs which form of frame signpost is only partly known, so the default three have one each.
MODELS = {
    "13": Model((13, 7, 0), "17H35", "iPhone12,1", Route.HANDSHAKE_ONLY_TLS,
                {"signposts": "none", "samples": "prompt"}),
    "15": Model((15, 2, 1), "19C63", "iPhone14,5", Route.SECURE_PROXY, {"samples": "prompt"}),
    "16": Model((16, 7, 0), "20H19", "iPhone14,5", Route.SECURE_PROXY, {"samples": "sparse"}),
    "17.2": Model((17, 2, 0), "21C62", "iPhone15,2", Route.OUTSIDE_TUNNEL),
    "17.4": Model((17, 4, 1), "21E236", "iPhone15,2", Route.OWN_TUNNEL, {"signposts": "begin-end"}),
    "26": Model((26, 1, 0), "23B85", "iPhone18,3", Route.OWN_TUNNEL, {"signposts": "update"}),
    "27": Model((27, 0, 0), "24A300", "iPhone18,3", Route.OWN_TUNNEL, {"signposts": "update", "lookup": "empty"}),
}
DEFAULT_VERSIONS = ("15", "17.4", "26")

# The first choice of each is the default.
CHOICES = {
    "signposts": ("lifetime", "begin-end", "update", "unknown", "none", "no-tap"),
    "watermark": ("running", "stopped", "zero", "silent"),
    "process-list": ("varied", "slowest", "prompt"),
    "samples": ("batched", "sparse", "prompt"),
    "lookup": ("signature", "empty"),
    "compression": ("off", "on"),
    "fragments": ("large", "small"),
    "gpu": ("rows", "no-rows", "misfit", "aps"),
    "reboot": ("keeps-image", "unmounts"),
    "hang-detection": ("off", "on"),
    "reports": ("offered", "refused"),
    "rsd": ("eager", "waits"),
    "daemon": ("tunneld", "go-ios", "go-ios-userspace", "none"),
}


def find_model(version: str) -> Model:
    if version not in MODELS:
        raise ValueError(f"no test iPhone runs iOS {version!r}; there are: {', '.join(MODELS)}")
    return MODELS[version]


def described_model(findings: dict[str, Any]) -> Model:
    """That of a bundle's phone."""
    parts = str(findings.get("os_version")).split(".")
    if not all(part.isdecimal() for part in parts):
        raise ValueError("the bundle's iPhone never told its version, so there is nothing to replay")
    major, minor, patch = (*map(int, parts), 0, 0)[:3]
    route = (Route.HANDSHAKE_ONLY_TLS if major < 14 else Route.SECURE_PROXY if major < 17
             else Route.OUTSIDE_TUNNEL if (major, minor) < (17, 4) else Route.OWN_TUNNEL)
    return Model((major, minor, patch), str(findings.get("os_build")), str(findings.get("model")), route)


class Settings:
    def __init__(self, chosen: dict[str, str]) -> None:
        self.values = {name: choices[0] for name, choices in CHOICES.items()}
        for name, value in chosen.items():
            self[name] = value

    def __getitem__(self, name: str) -> str:
        return self.values[name]

    def __setitem__(self, name: str, value: str) -> None:
        if name not in CHOICES:
            raise ValueError(f"no iPhone setting named {name!r}; there are: {', '.join(CHOICES)}")
        if value not in CHOICES[name]:
            raise ValueError(f"{name} cannot be {value!r}; it is one of: {', '.join(CHOICES[name])}")
        self.values[name] = value
