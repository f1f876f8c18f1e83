"""The revisions between two ends, and what git knows about each."""
