"""Call a function in a child process, beside the work: gmpy2 holds the interpreter for a whole Jacobi symbol or GCD."""

from collections.abc import Callable
from typing import Generic, TypeVar

from primeowl.system.children import Child, Parent

T = TypeVar("T")

_ATTEMPTS = 3


class BackgroundCall(Generic[T]):
    """`function` is one that pickle can name, and does not return None. `purpose` is for an error's message."""

    def __init__(self, purpose: str, function: Callable[..., T], *arguments: object) -> None:
        self._purpose, self._call = purpose, (function, arguments)
        self._answers: list[T] = []
        self._output = [b"is memory short?"]
        self._attempts = 0
        self._start()

    def result(self, patience: float = 0.0) -> T | None:
        """None while it is not known."""
        if not self._child.ended.wait(patience):
            return None
        self._child.kill()
        if self._answers:
            return self._answers[0]
        if self._attempts == _ATTEMPTS:
            raise ChildProcessError(f"{self._purpose} keeps dying: {self._output[-1].decode(errors='replace')}")
        self._start()  # killed from outside, which says nothing about the answer
        return None

    def cancel(self) -> None:
        self._child.kill()

    def _start(self) -> None:
        self._attempts += 1
        self._child = Child(__name__, on_message=self._answers.append, on_line=self._output.append)
        self._child.send(self._call)


if __name__ == "__main__":
    parent = Parent()
    function, arguments = parent.receive()
    parent.send(function(*arguments))
