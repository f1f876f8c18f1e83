"""`run`: the search for a culprit, its checks, and the remedies."""
