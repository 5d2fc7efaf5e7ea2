"""Big integers to and from little-endian bytes at the speed of a copy: gmpy2's own conversions go byte by byte."""

import ctypes

import numpy as np
from gmpy2 import mpz, xmpz
from numpy.typing import NDArray


def _view(address: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


def load(target: xmpz, data: bytes | memoryview) -> None:
    source = np.frombuffer(data, np.uint8)
    count = source.size // target.limb_size + 1
    limbs = _view(target.limbs_write(count), count * target.limb_size)
    limbs[: source.size] = source
    limbs[source.size :] = 0
    target.limbs_finish(count)


def store(number: xmpz, target: NDArray[np.uint8]) -> None:
    used = (number.bit_length() + 7) // 8
    if number < 0 or used > target.size:
        raise OverflowError(f"the value does not fit in {target.size} bytes")
    target[:used] = _view(number.limbs_read(), used)
    target[used:] = 0


def mutable_from_bytes(data: bytes | memoryview) -> xmpz:
    """One copy fewer than from_bytes(), and other threads can run during the one that is left."""
    value = xmpz(0)
    load(value, data)
    return value


def from_bytes(data: bytes | memoryview) -> mpz:
    return mpz(mutable_from_bytes(data))


def to_array(value: int | mpz, size: int) -> NDArray[np.uint8]:
    """`value`, which must not be negative, in exactly `size` bytes."""
    result = np.empty(size, np.uint8)
    store(xmpz(value), result)
    return result
