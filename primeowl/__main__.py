"""python -m primeowl"""

from primeowl.cli import main

if __name__ == "__main__":
    main()
