"""Run a function, a command or a service on a runtime."""
