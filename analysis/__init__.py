"""Frames in; statistics and Plotly figures out. No Django."""
