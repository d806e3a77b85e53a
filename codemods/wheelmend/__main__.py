"""`python -m wheelmend`."""

from wheelmend.cli.main import main

if __name__ == "__main__":
    main()
