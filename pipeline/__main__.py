"""`python -m vmmt`, the same as the vmmt command."""

from .launch import main

main()
