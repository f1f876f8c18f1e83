"""One module for each file that is written. ../write.py lists them."""
