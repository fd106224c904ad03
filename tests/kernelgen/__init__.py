"""Generates random kernels, and checks that every device and schedule agrees about them."""
