"""Finding the fastest way of computing that gives right answers."""
