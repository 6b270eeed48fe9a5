import pandas as pd
import pytest
from django.conf import settings

from core import frame_cache
from datasets.frames import version_frame
from tests.support.files import as_jsonl, numbered
from tests.support.inline import store


@pytest.mark.parametrize(
    "harm", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:-9] + b"x" * 9)]
)
def test_a_lost_or_damaged_frame_is_rebuilt_the_same(project, harm, django_assert_num_queries):
    facts = [{"n": n / 4, "day": f"2026-01-{n % 28 + 1:02}", "deep": {"tag": f"t{n % 3}"}} for n in range(10_000)]
    version = store(project, as_jsonl(a | b for a, b in zip(numbered(10_000), facts, strict=True)), "x.jsonl")
    with django_assert_num_queries(0):
        from_import = version_frame(version)
    assert from_import.loc[5, ["inputs:question", "value:n", "value:deep.tag"]].tolist() == [3, 1.25, "t2"]
    frame_cache._memory.clear()
    harm(settings.DATA_DIR / "frames" / version.uid.hex)
    pd.testing.assert_frame_equal(version_frame(version), from_import)
