"""The words and numbers that every format and the terminal share."""
