"""`python -m vmmt`, the same as the vmmt command."""

from .cli import main

main()
