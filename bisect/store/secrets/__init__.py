"""Keep secrets out of all that is stored."""
