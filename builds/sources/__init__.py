"""Where runtimes come from. registry.py picks the source that the settings ask for."""
