"""The version, for packaging, results and PrimeNet."""

__version__ = "0.1.0"
