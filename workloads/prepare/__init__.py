"""Copy a workload's files, and build them for a runtime."""
