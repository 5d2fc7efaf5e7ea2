"""Call a function in a child process, beside the work: gmpy2 holds the interpreter for a whole Jacobi symbol or GCD."""

from collections.abc import Callable
from typing import Generic, TypeVar

from primeowl.system.children import Child, Parent

T = TypeVar("T")

_ATTEMPTS = 3


class BackgroundCall(Generic[T]):
    """`function` is one that pickle can name, and does not return None. `purpose` is for an error's message."""

    def __init__(self, purpose: str, function: Callable[..., T], *arguments: object, is_short: bool = False) -> None:
        """One that `is_short` takes less time than a process takes to start, and is made here at once."""
        self._purpose, self._call = purpose, (function, arguments)
        self._answers = [function(*arguments)] if is_short else []
        self._output = [b"is memory short?"]
        self._attempts = 0
        self._child = None if is_short else self._start()

    def result(self, patience: float = 0.0) -> T | None:
        """None while it is not known."""
        if self._child and self._child.ended.wait(patience):
            self._child.kill()
            if not self._answers and self._attempts == _ATTEMPTS:
                raise ChildProcessError(f"{self._purpose} keeps dying: {self._output[-1].decode(errors='replace')}")
            self._child = None if self._answers else self._start()  # a kill from outside says nothing of the answer
        return None if self._child else self._answers[0]

    def cancel(self) -> None:
        if self._child:
            self._child.kill()

    def _start(self) -> Child:
        self._attempts += 1
        child = Child(__name__, on_message=self._answers.append, on_line=self._output.append)
        child.send(self._call)
        return child


if __name__ == "__main__":
    parent = Parent()
    function, arguments = parent.receive()
    parent.send(function(*arguments))
