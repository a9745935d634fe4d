"""What differs between Android releases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    version: int
    sdk: int
    build_id: str
    kernel: str
    perfetto: str | None  # None where traced cannot be reached from adb
    framestats_columns: int

    @property
    def has_frame_timeline(self) -> bool:
        return self.version >= 12

    def page_layer_name(self, package: str, layer_id: int) -> str:
        return f"{package}/ChromeChildSurface#{layer_id if self.version >= 13 else 0}"

    def layer_name(self, activity: str, layer_id: int, own_surface: bool) -> str:
        """The name of the layer that holds a window's buffers."""
        suffix = f"#{layer_id if self.version >= 13 else 0}"
        if not own_surface:
            return "VRI-" * (self.version >= 16) + activity + suffix
        if self.version >= 12:
            return f"SurfaceView[{activity}](BLAST){suffix}"
        return f"SurfaceView - {activity}{suffix}"


RELEASES = {release.version: release for release in (
    Release(9, 28, "PQ3A.190801.002", "4.9.165", None, 16),
    Release(10, 29, "QQ3A.200805.001", "4.14.170", None, 16),
    Release(11, 30, "RQ3A.211001.001", "4.19.160", "v4.1", 17),
    Release(12, 31, "SQ1D.220205.004", "5.10.43", "v15.0", 23),
    Release(13, 33, "TQ3A.230901.001", "5.10.157", "v25.0", 23),
    Release(14, 34, "AP2A.240805.005", "5.15.137", "v43.0", 23),
    Release(15, 35, "AP3A.241005.015", "6.1.75", "v46.0", 24),
    Release(16, 36, "BP2A.250605.031", "6.1.124", "v49.0", 24),
)}
DEFAULT_VERSION = 13


def find(version: str) -> Release:
    if not version.isdigit() or int(version) not in RELEASES:
        raise ValueError(f"no test phone runs Android {version!r}; there are: {', '.join(map(str, RELEASES))}")
    return RELEASES[int(version)]
