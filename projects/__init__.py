"""Accounts, projects, roles and API keys."""
