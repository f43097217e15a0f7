"""Benchmarks of Retype against plain Pi and Pi's codemode. Not shipped in the wheel."""
