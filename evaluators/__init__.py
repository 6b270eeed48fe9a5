"""Which evaluators there are, and whether one suits a dataset."""
