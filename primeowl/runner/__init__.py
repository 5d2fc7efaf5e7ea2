"""Runs one assignment: advance, check, save or roll back, prove, and stop on a signal."""
