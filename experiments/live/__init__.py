"""Runs that never end, over some rows of an open dataset.

A roster says which datapoints are the run's, and their scores go by datapoint number. Its slots are places in a log
of what it has been asked to score. Each evaluator has one batch that follows that log, so a row that late data has
superseded is scored again after its first time, and never before.
"""
