import pytest


@pytest.fixture
def run(project, provider):
    """200 rows, 60% of them right, and a judge that passes 80%."""
    # This file is read before Django is set up.
    from evaluators.actions import save_evaluator
    from evaluators.choices import Choice
    from tests.support.evaluators import connect, judge
    from tests.support.inline import fresh, start, store, work
    from tests.support.reviewing import graded_rows, lenient

    connect(provider)
    provider.script = lenient
    saved = Choice.saved(save_evaluator(project, None, judge("fair", description="Is it right?")))
    (started,) = start(store(project, graded_rows(200)), saved)
    work()
    return fresh(started)
