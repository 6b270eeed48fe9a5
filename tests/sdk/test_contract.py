import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from hive_sdk import Datapoint, EvaluatorError, evaluator
from hive_sdk.encoding import encode
from hive_sdk.outcomes import OWN, Failure, metric_names, score_rows

ROW = Datapoint({"question": "q"}, "said", {"expected": "e"}, {"model": "m"})


def outcomes_of(returned):
    return {key: some[0][1:] for key, some in score_rows(lambda row: returned, [(0, ROW)]).items() if some}


def test_arguments_are_given_by_name_in_any_order():
    @evaluator
    def everything(metadata, ground_truths, outputs, /, event, *, inputs, other=3):
        return metadata, ground_truths, outputs, event["inputs"], inputs, other

    assert everything.bind()(ROW) == ({"model": "m"}, {"expected": "e"}, "said", ROW.inputs, ROW.inputs, 3)


def test_an_unknown_argument_is_refused_with_the_valid_names():
    with pytest.raises(EvaluatorError, match=r"“answer”.*outputs, inputs, ground_truth"):
        evaluator(lambda answer: 1)


def test_settings_travel_with_the_function_which_can_still_be_called():
    @evaluator(direction="lower", passing=(None, 3))
    def size(outputs):
        return len(outputs)

    assert (size.name, size.direction, size.passing, size("abcd")) == ("size", "lower", (None, 3), 4)
    assert evaluator()(size.function).direction == "higher"


@pytest.mark.parametrize("settings", [{"direction": "up"}, {"passing": (2, 1)}, {"passing": 1}, {"passing": ("a", 1)}])
def test_senseless_settings_are_refused(settings):
    with pytest.raises(EvaluatorError, match=next(iter(settings))):
        evaluator(**settings)(lambda outputs: 1)


@pytest.mark.parametrize("truth", [{}, {"expected": " "}, {"expected": None}, {"expected": []}])
def test_needing_ground_truth_skips_a_row_without_it(truth):
    call = evaluator(needs_ground_truth=True)(lambda outputs: 1).bind()
    assert (call(Datapoint({}, "x", truth)), call(ROW)) == (None, 1)


@pytest.mark.parametrize(
    ("returned", "value"),
    [(True, True), (np.bool_(False), False), (0, 0.0), (np.float32(0.5), 0.5), (np.str_("ok"), "ok"), (None, None)],
)
def test_the_returned_type_gives_the_meaning(returned, value):
    found, _ = outcomes_of(returned)[OWN]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize("returned", [float("nan"), np.inf, [1], object(), 10**400])
def test_what_is_no_score_is_an_error(returned):
    assert isinstance(outcomes_of(returned)[OWN][0], Failure)


def test_a_dict_with_a_score_is_the_evaluators_own_metric():
    assert outcomes_of({"score": 1, "explanation": "why", "n": 3}) == {OWN: (1.0, "why"), ".n": (3.0, None)}


def test_keys_are_qualified_only_where_they_collide():
    metrics = [("a", OWN), ("a", ".n"), ("b", "x"), ("b", "y"), ("c", "x"), ("c", "a")]
    assert metric_names(metrics) == ["a", "a.n", "b.x", "y", "c.x", "c.a"]


def test_an_exception_costs_only_its_own_row():
    rows = [(number, Datapoint(outputs=number)) for number in (1, 0, 2)]
    assert [value for _, value, _ in score_rows(lambda row: 1 / row.outputs, rows)[OWN]] == [
        1.0,
        Failure("ZeroDivisionError: division by zero", whole=True),
        0.5,
    ]


def test_importing_the_sdk_loads_nothing_heavy(request):
    check = "import sys, hive_sdk; print(sorted({'django', 'numpy', 'pandas', 'sklearn'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=request.config.rootpath, text=True) == "[]\n"


def test_a_tensor_of_one_number_is_that_number_as_a_score_and_in_an_output():
    tensor = SimpleNamespace(shape=(), dtype=object(), item=lambda: 0.25)
    assert (outcomes_of(tensor)[OWN], encode({"chance": tensor})) == ((0.25, None), b'{"chance":0.25}')
