"""The cache of runtimes: its keys, its entries, and pruning it."""
