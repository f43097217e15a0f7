"""The version of Retype."""

VERSION = "0.1.0"
