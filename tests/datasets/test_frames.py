import pandas as pd
import pytest
from django.conf import settings

from core import frame_cache
from datasets.frames import version_frame
from datasets.models import Datapoint
from tests.support.files import as_csv, as_jsonl, numbered
from tests.support.inline import counts, evaluate, store


@pytest.mark.parametrize(
    "harm", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:-9] + b"x" * 9)]
)
def test_a_lost_or_damaged_frame_is_rebuilt_the_same(project, harm, django_assert_num_queries):
    facts = [{"n": n / 4, "day": f"2026-01-{n % 28 + 1:02}", "deep": {"tag": f"t{n % 3}"}} for n in range(10_000)]
    version = store(project, as_jsonl(a | b for a, b in zip(numbered(10_000), facts, strict=True)), "x.jsonl")
    with django_assert_num_queries(0):
        from_import = version_frame(version)
    assert from_import.loc[5, ["length:question", "value:n", "value:deep.tag"]].tolist() == [3, 1.25, "t2"]
    frame_cache._memory.clear()
    harm(settings.DATA_DIR / "frames" / version.uid.hex)
    pd.testing.assert_frame_equal(version_frame(version), from_import)


def test_a_version_leaves_out_the_rows_that_it_retired_and_an_older_one_keeps_them(project):
    first = store(project, as_csv(numbered(8)))
    Datapoint.objects.filter(number__in=[0, 5]).update(retired_in=2)
    second = first.dataset.versions.create(number=2, start=0, stop=8, rows=6, schema=first.schema, published=True)
    assert (len(version_frame(first)), version_frame(second).index.tolist()) == (8, [1, 2, 3, 4, 6, 7])
    old, new = (evaluate(version, "exact_match")["exact_match"] for version in (first, second))
    assert (old["mean"], counts(old), new["mean"], counts(new)) == (2 / 8, (8, 0, 0), 1 / 6, (6, 0, 0))
