"""The compilers, images and flags with which OTP is built."""
