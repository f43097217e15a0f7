"""Retype: one gateway tool for coding agents."""
