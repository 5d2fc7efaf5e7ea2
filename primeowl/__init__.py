"""A Mersenne primality tester for GIMPS."""
