"""Evaluators: their definitions and versions, the editor, confinement, judges and providers."""
