"""`python -m kinevox`."""

from kinevox.cli.app import main

main()
