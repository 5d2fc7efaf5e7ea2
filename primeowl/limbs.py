"""Big integers to and from little-endian bytes at the speed of a copy: gmpy2's own conversions go byte by byte."""

import ctypes

import numpy as np
from gmpy2 import mpz, xmpz
from numpy.typing import NDArray


def _view(address: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


def from_bytes(data: bytes | memoryview) -> mpz:
    source = np.frombuffer(data, np.uint8)
    value = xmpz(0)
    count = source.size // value.limb_size + 1
    limbs = _view(value.limbs_write(count), count * value.limb_size)
    limbs[: source.size] = source
    limbs[source.size :] = 0
    value.limbs_finish(count)
    return mpz(value)


def to_array(value: int | mpz, size: int) -> NDArray[np.uint8]:
    """`value`, which must not be negative, in exactly `size` bytes."""
    number = xmpz(value)
    used = (number.bit_length() + 7) // 8
    if number < 0 or used > size:
        raise OverflowError(f"the value does not fit in {size} bytes")
    result = np.zeros(size, np.uint8)
    result[:used] = _view(number.limbs_read(), used)
    return result
