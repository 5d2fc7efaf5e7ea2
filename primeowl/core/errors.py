"""Failures. A PrimeowlError reaches the user as one message, without a traceback."""

OK, FAILED, BAD_INPUT, HUNG, INTERRUPTED = 0, 1, 2, 3, 130  # exit codes


class PrimeowlError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class SettingError(PrimeowlError):
    """An option or input that cannot work."""


class BlockedError(PrimeowlError):
    """An assignment cannot go on for now, through no fault of the device. Nothing of it is lost."""


class ArgumentTypeError(SettingError, TypeError):
    """The Python API was given a value of the wrong type."""


class ServerError(PrimeowlError):
    """A request came to nothing. The server may have acted on it all the same."""


class CheckError(Exception):
    """The arithmetic went wrong. `counter` names the field of ErrorCounts that records it."""

    def __init__(self, reason: str, counter: str | None = None) -> None:
        super().__init__(reason)
        self.counter = counter


class DeviceError(PrimeowlError):
    """The device or its driver failed."""


class NoAccessError(DeviceError):
    """The driver gives this process no context."""


class DeviceMemoryError(DeviceError):
    """The driver refused memory that seemed to be free."""


class DeviceLostError(DeviceError):
    """This process can no longer use the device, as after a driver's reset. No retry helps; a new process may."""


class DeviceHungError(DeviceLostError):
    """Queued work did not finish in time. Any further call into the driver may block for ever."""
