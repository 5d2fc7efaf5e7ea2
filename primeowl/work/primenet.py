"""What the kinds of work share in PrimeNet's requests and replies."""

import re
from dataclasses import dataclass

from primeowl.core.errors import ServerError
from primeowl.files.text import quoted
from primeowl.work.line import UNKNOWN_DEPTH

Params = dict[str, str | int]

MERSENNE: Params = {"A": 1, "b": 2, "c": -1}  # A * b**n + c
RESERVED_MERSENNE: Params = {"A": 1, "b": 2, "C": -1}  # in a reservation, `c` is the worker
DECIMAL = r"[0-9]{1,3}(?:\.[0-9]{1,20})?"


@dataclass(frozen=True)
class Fields:
    """Of a reply from the server. A value that is missing or malformed raises."""

    fields: dict[str, str]

    def field(self, name: str, pattern: str, default: str | None = None) -> str:
        value = self.fields.get(name, default)
        if value is None or not re.fullmatch(pattern, value):
            raise ServerError(f"the reply's {name} is {'missing' if value is None else quoted(value)}")
        return value

    def number(self, name: str, default: int | None = None) -> int:
        return int(self.field(name, "-?[0-9]{1,12}", None if default is None else str(default)))

    def identifier(self, name: str) -> str:
        return self.field(name, "[0-9A-Fa-f]{32}")

    # The parts of an assignment's line

    def mersenne(self) -> str:
        multiplier = self.field("A", r"1(?:\.0*)?")[0]
        return f"{multiplier},{self.number('b')},{self.number('n')},{self.number('c')}"

    def depth(self) -> str:
        return self.field("sf", DECIMAL, str(UNKNOWN_DEPTH)).partition(".")[0]  # AutoPrimeNet reads no fraction here

    def factors(self) -> str:
        return f',"{factors}"' if (factors := self.field("kf", "[0-9,]*", "")) else ""
