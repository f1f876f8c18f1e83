"""`nightly`: a branch against its baseline, and what one night hands to the next."""
