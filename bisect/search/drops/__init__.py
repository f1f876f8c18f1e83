"""Locate a drop in the level of a metric."""
