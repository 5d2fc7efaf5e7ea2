"""Records, settings, errors and big integers, which every layer shares."""
