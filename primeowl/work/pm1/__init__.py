"""P-1 factoring. docs/factoring.md has the mathematics."""
