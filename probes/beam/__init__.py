"""Probes that run inside the VM."""
