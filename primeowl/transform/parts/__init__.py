"""The tables of each part of an arithmetic; cl/arith/parts has the code that reads them."""
