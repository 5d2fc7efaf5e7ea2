"""The client of PrimeNet, GIMPS's server."""
