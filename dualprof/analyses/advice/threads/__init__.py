"""Findings about a team's idle threads."""
