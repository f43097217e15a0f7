"""Writes changes to files, keeps account of them, and takes them back."""
