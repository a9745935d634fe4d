"""An Android test phone, the agent that captures it, and the watch that sees the result."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from harness import Agent, Config, Lab, Message, Watch, wait_for

SECOND = 1_000_000_000


class Rig:
    def __init__(self, lab: Lab, watch: Watch, agent: Agent, serial: str) -> None:
        self.lab, self.watch, self.agent, self.serial = lab, watch, agent, serial

    def poke(self, action: str, *args: object) -> Any:
        return self.lab.poke(self.serial, action, *args)

    def messages(self, kind: str) -> list[Message]:
        return self.watch.messages(kind, device=self.serial)

    def total(self, count: str = "total") -> int:
        return self.watch.total(count, device=self.serial)

    def stalls(self, kind: str = "jank") -> int:
        return sum((summary["fps"]["idle_aware"] or {}).get(kind) or 0 for summary in self.messages("summary"))

    def sessions(self) -> list[Message]:
        """Those on the phone that are jankd's."""
        return [session for session in self.poke("status")["sessions"] if session["owner"] in ("consumer", "perfetto")]

    def wait_for_state(self, where: Callable[[Message], object] = bool, **fields: object) -> Message:
        """Until the phone's latest state is such."""
        def latest() -> Message | None:
            states = self.messages("state")
            matches = states and all(states[-1][name] == value for name, value in fields.items()) and where(states[-1])
            return states[-1] if matches else None
        return wait_for(latest, f"a state with {fields}")

    def wait_for_frames(self, count: int = 60) -> None:
        """Until this many more have been published."""
        goal = self.total() + count
        wait_for(lambda: self.total() >= goal, f"{count} more frames")

    def stop(self) -> None:
        """Stop the agent, and wait until the watch has all that it sent."""
        assert self.agent.stop() == 0
        self.watch.wait_for("status", online=False, reason="stopped")
        status = self.poke("status")
        assert {command[0] for command in status["unknown_commands"]} <= set(status["broken"])

    def losses(self) -> dict[str, int]:
        return dict(sum((Counter(summary["losses"]) for summary in self.messages("summary")), Counter()))

    def points(self) -> list[Message]:
        return [point for summary in self.messages("summary") for point in summary["fps"]["points"]]

    def gauge(self, name: str) -> list[float]:
        return [value for summary in self.messages("summary") for value in summary["gauges"].get(name, [])]

    def alerts(self) -> list[tuple[str, str]]:
        return [(alert["rule"], alert["state"]) for alert in self.messages("alert")]


def reasons(state: Message) -> dict[str, str]:
    return {step["rung"]: step["reason"] for step in state["steps_down"]}


def start_rigs(keep: Callable[..., Any], lab: Lab, config: Config) -> list[Rig]:
    """One for each phone of the lab, under one agent. `keep` is the fixture."""
    watch = keep(Watch, lab.url)
    agent = keep(Agent, lab, {"summary": {"period": "2s"}, "rules": {"capture_degraded_after": "1s"}, **config})
    return [Rig(lab, watch, agent, serial) for serial in lab.serials]


def start_rig(keep: Callable[..., Any], *lab_options: object, pokes: Sequence[str] = (), **android: object) -> Rig:
    """The phone is poked before the agent starts. `android` holds keys of the config's [android]."""
    lab = keep(Lab, "--phones", "android=1", *lab_options)
    for poke in pokes:
        lab.poke("android-1", *poke.split())
    return start_rigs(keep, lab, {"android": {"retry": "200ms", **android}})[0]
