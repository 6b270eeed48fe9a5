import json

from experiments.actions import set_baseline
from tests.support.comparing import scored
from tests.support.inline import finished, fresh


def test_the_list_searches_pins_a_baseline_and_draws_trends(project, editor):
    rows = [
        {"question": n, "answer_v1": "x", "answer_v2": "x", "correct_v1": n < 3, "correct_v2": n < 6} for n in range(10)
    ]
    first, second = finished(project, rows)
    third = scored(project, [True] * 10, dataset="April")
    set_baseline(first, pinned=True)
    editor.post(f"{second.get_absolute_url()}pin/")
    listing = editor.get("/p/default/").context
    assert [run for run, *_ in listing["runs"]] == [second, third, first]
    (trend,) = listing["trends"]
    figure = json.loads(trend["figure"])
    assert (trend["name"], [line["y"] for line in figure["data"]]) == ("correct", [[0.3, 0.6], [1]])
    assert (figure["layout"]["shapes"][0]["y0"], fresh(first).is_baseline) == (0.6, False)
    assert [run for run, *_ in editor.get("/p/default/", {"q": "apr"}).context["runs"]] == [third]
    compared = editor.get("/p/default/compare/", {"run": [first.id, second.id, third.id]}, follow=True).context
    assert (compared["base"], [line["run"] for line in compared["standing_of_each"]["lines"]]) == (
        second,
        [first, third],
    )
