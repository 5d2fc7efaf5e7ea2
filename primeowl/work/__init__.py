"""The kinds of work, one to a folder. assignment.py says what a kind provides, and kinds.py lists them."""
