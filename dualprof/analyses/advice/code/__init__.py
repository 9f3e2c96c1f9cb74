"""Findings that the samples show."""
