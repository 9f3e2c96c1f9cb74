"""Findings about how a device is kept at work."""
