"""Read metrics from a run's output, and tell which way each is better."""
