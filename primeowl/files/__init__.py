"""Everything that primeowl keeps on disk, in the formats that other GIMPS programs read."""
