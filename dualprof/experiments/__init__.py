"""Commands that run the program many times. docs/experiments.md gives their methods."""
