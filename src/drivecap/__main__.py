"""`python -m drivecap` is the `drivecap` command."""

from drivecap.cli import main

if __name__ == "__main__":
    main()
