"""From the user's options and TOML files to a workload."""
