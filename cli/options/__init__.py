"""From the command line and otp-bisect.toml to a plan."""
