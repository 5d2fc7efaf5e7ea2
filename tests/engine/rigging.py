"""What the ladder's tests share."""

from dataclasses import replace

import gmpy2

EXPONENT = 216_091


def posing(device, **target):
    """A real device that claims to be something else."""
    return replace(device, target=replace(device.target, **target))


def squares_rightly(engine):
    reg = engine.new(3)
    engine.square(reg, 30)
    return engine.get(reg) == gmpy2.powmod(3, 2**30, 2**engine.exponent - 1)
