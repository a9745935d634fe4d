"""What tracing costs a test phone. The figures are made up, as a known truth for `jankd cost` to find."""

from collections import Counter

# Percent of one core.
CPU_PERCENT = {
    "none": {"traced": 0, "traced_probes": 0, "adbd": 1, "surfaceflinger": 12, "adbd_commands": 0, "whole_phone": 60},
    "light": {"traced": 2, "traced_probes": 1, "adbd": 3, "surfaceflinger": 14, "adbd_commands": 5, "whole_phone": 75},
    "deep": {"traced": 6, "traced_probes": 9, "adbd": 8, "surfaceflinger": 17, "adbd_commands": 4, "whole_phone": 110}}


class Overhead:
    def __init__(self) -> None:
        self._profile_ns: Counter[str] = Counter()
        self.restarts: Counter[str] = Counter()  # by daemon

    def charge(self, profiles: set[str], span_ns: int) -> None:
        """`profiles` are those of the sessions that ran."""
        self._profile_ns["deep" if "deep" in profiles else "light" if profiles else "none"] += span_ns

    def cpu_ns(self, name: str) -> int:
        return sum(span_ns * CPU_PERCENT[profile].get(name, 0) // 100 for profile, span_ns in self._profile_ns.items())
