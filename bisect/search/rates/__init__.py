"""Locate a rise in the rate of crashes, timeouts or collapses."""
