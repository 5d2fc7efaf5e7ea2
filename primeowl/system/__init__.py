"""What differs between operating systems: signals, child processes, atomic files and locks."""
