"""Findings about tasks."""
