"""One exponent's result in a benchmark, as a line and as data."""

from dataclasses import asdict, dataclass

from primeowl.cli.bench.peer import PEER_ITERATIONS, PeerTiming
from primeowl.engine.api import EngineInfo


@dataclass(frozen=True)
class Timing:
    exponent: int
    engine: EngineInfo
    microseconds: float  # per squaring
    res64: int | None = None  # after PEER_ITERATIONS squarings of 3, when there is a peer
    peer: PeerTiming | None = None

    @property
    def agrees(self) -> bool:
        return self.peer is not None and not self.peer.fault and self.peer.res64 == self.res64

    def line(self) -> str:
        days = self.exponent * self.microseconds / 86_400e6
        digits = 1 if self.microseconds >= 1 else 3
        line = f"{self.exponent:>10} {self.microseconds:9.{digits}f} us/it  {days:8.2f} days a test"
        line += f"  {self.engine.arithmetic} {self.engine.plan}"
        if self.peer is None:
            return line
        if self.peer.fault:
            return f"{line}; PRPLL FAILED: {self.peer.fault}"
        speedup = self.peer.microseconds / self.microseconds
        line += f"; {speedup:.2f}x PRPLL's speed ({self.peer.microseconds:.1f} us on {self.peer.device})"
        if self.agrees:
            return f"{line}; residues agree"
        return f"{line}; RESIDUES DIFFER: {self.res64:016x} here, {self.peer.res64:016x} there"

    def data(self) -> dict[str, object]:
        data = {"exponent": self.exponent, "us_per_it": round(self.microseconds, 3), **asdict(self.engine)}
        del data["retry_at"]
        if self.peer and self.peer.fault:
            data["peer"] = {"error": self.peer.fault}
        elif self.peer:
            data["res64"] = f"{self.res64:016x}"
            data["peer"] = {
                "us_per_it": self.peer.microseconds,
                "device": self.peer.device,
                "iterations": PEER_ITERATIONS,
                "res64": f"{self.peer.res64:016x}",
                "agrees": self.agrees,
            }
        return data
