"""The API's routes for datasets and uploads."""
