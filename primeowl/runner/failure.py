"""What a check raises."""


class CheckError(Exception):
    """The arithmetic went wrong. `counter` names the field of ErrorCounts that records it."""

    def __init__(self, reason: str, counter: str | None = None) -> None:
        super().__init__(reason)
        self.counter = counter
