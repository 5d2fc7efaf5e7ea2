"""The Fermat test in base 3, of a Mersenne number or its cofactor, with its proof."""
