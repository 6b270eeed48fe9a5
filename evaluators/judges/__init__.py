"""LLM judges: their files and prompts, the calls to providers, and reading the verdicts."""
