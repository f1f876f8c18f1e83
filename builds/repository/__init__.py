"""OTP's git repository: getting it, and which of its files a runtime is made from."""
