"""The API's routes for runs, prompts and comparisons."""
