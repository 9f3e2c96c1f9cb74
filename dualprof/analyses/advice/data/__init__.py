"""Findings about device data."""
