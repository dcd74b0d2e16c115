"""The version. The build reads it from here too."""

__version__ = "0.3.0"
