"""From runs to levels, rates and intervals, and the one rule for "worse"."""
