"""`python -m ptfhard`."""

from ptfhard.cli import main

if __name__ == "__main__":
    main()
