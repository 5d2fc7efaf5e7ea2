"""Certifying another volunteer's proof: squarings from the server's start value, reported as a hash."""
