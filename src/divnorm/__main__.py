"""`python -m divnorm` is the `divnorm` command."""

from divnorm.cli import main

if __name__ == "__main__":
    main()
