"""Arithmetic modulo 2**p - 1: the interface and its implementations."""
