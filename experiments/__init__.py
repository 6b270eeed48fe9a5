"""Runs: scoring a dataset version in the background, and showing what came of it."""
