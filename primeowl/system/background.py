"""Call a function in a child process: gmpy2 holds the interpreter for a whole GCD, and a driver may abort or hang."""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from primeowl.system.children import Child, Parent

T = TypeVar("T")

_ATTEMPTS = 3


def call_in_child(function: Callable[..., object], *arguments: object, **listeners: Any) -> Child:
    """It calls function(parent, *arguments), and exits. `function` is one that pickle can name."""
    child = Child(__name__, [function.__module__], **listeners)  # that argument is for whoever lists the processes
    child.send((function, arguments))
    return child


class BackgroundCall(Generic[T]):
    """For a function's value, which is not None. `purpose` is for an error's message."""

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
        return call_in_child(_answer, *self._call, on_message=self._answers.append, on_line=self._output.append)


def _answer(parent: Parent, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
    parent.send(function(*arguments))


if __name__ == "__main__":
    function, arguments = (parent := Parent()).receive()
    function(parent, *arguments)
    os._exit(0)  # a driver may also block or abort as it is unloaded
