"""Get sides ready, run blocks of runs on them, and compare what came of that."""
