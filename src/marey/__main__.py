"""`python -m marey` is the `marey` command."""

from marey.cli.main import main

if __name__ == "__main__":
    main()
