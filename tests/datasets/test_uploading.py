from datetime import timedelta

import pytest
from django.utils import timezone

from core.errors import Refusal
from core.jobs import stopping
from datasets import uploads
from datasets.feeds import FileFeed
from datasets.frames import version_frame
from datasets.importing import Import
from datasets.models import Datapoint, Dataset, Upload, UploadChunk
from experiments.models import Run
from tests.support.files import LOGS, as_csv, as_table, as_workbook, numbered
from tests.support.inline import counts, reader_of, report, upload, work


def nothing_is_left():
    work()
    return not any(model.objects.exists() for model in (Upload, UploadChunk, Dataset, Datapoint, Run))


@pytest.mark.parametrize("content", [as_csv(LOGS), as_workbook(Logs=as_table(LOGS))], ids=["csv", "xlsx"])
def test_a_file_in_many_chunks_becomes_a_run_and_its_chunks_go(project, editor, monkeypatch, content):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 64)
    address = upload(project, content).get_absolute_url()
    for _ in range(2):  # A double click.
        editor.post(address, {"evaluator": "exact_match", "role-4": "ignore", "name": "March"})
    assert "none is running" in editor.get(address).text
    work()
    run = Run.objects.get()
    assert editor.get(address).url == run.get_absolute_url()
    assert (run.name, counts(report(run)["metrics"]["exact_match"])) == ("March", (3, 1, 0))
    assert (Datapoint.objects.first().metadata, UploadChunk.objects.count()) == ({}, 0)


def test_a_preview_that_is_opened_again_has_the_choices_made_in_it(project, editor):
    ours, other = (upload(project, "ticket,answer\nT 1,a\n") for _ in range(2))
    form = {"upload": ours.id, "column": ["ticket", "answer"], "role-0": "id", "evaluator": "length"}
    editor.post("/p/default/evaluators/picker/", form)
    again, untouched = (editor.get(each.get_absolute_url()).context for each in (ours, other))
    assert [each["role"] for each in again["columns"]] == ["id", "output"]
    assert [each["key"] for each in again["picker"] if each["ticked"]] == ["length"]
    assert untouched["columns"][0]["role"] != "id"


def test_reading_a_file_again_keeps_what_was_chosen(project, editor):
    address = (ours := upload(project, "ticket,answer,size\nT 1,a,1\n")).get_absolute_url()
    form = {"upload": ours.id, "column": ["ticket", "answer", "size"], "role-0": "id", "type-2": "text"}
    form |= {"evaluator": "length", "name": "March", "sample": 250, "reread": ""}
    assert editor.post(address, form).url == address
    for query in ("", "?separator=comma"):
        again = editor.get(address + query).context
        assert (again["columns"][0]["role"], again["columns"][2]["chosen"]) == ("id", "text")
        assert ([each["key"] for each in again["picker"] if each["ticked"]], again["name"]) == (["length"], "March")
    assert 'name="sample" value="250"' in editor.get(address).text
    editor.post(address, form | {"type-1": "json"})
    other_columns = editor.get(f"{address}?header_row=0").context
    assert (other_columns["error"], other_columns["opened"], len(other_columns["columns"])) == ("", [], 3)
    assert f'href="{address}">Go on with it' in editor.get("/p/default/").text


def test_a_column_that_was_ignored_is_ignored_in_the_next_file(project, editor):
    content = "question,answer,email\nq,a,someone@example.com\n"
    editor.post(upload(project, content).get_absolute_url(), {"evaluator": "length", "role-2": "ignore"})
    work()
    run = Run.objects.get()
    for purpose in ({"follow_up": {"base": run.id}}, {"dataset": run.version.dataset}):
        Upload.objects.filter(id=(again := upload(project, content)).id).update(**purpose)
        roles = [each["role"] for each in editor.get(again.get_absolute_url()).context["columns"]]
        assert roles == ["input", "output", "ignore"]


def test_chunks_may_repeat_but_not_skip_or_change_size(project, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 2)
    begun = uploads.begin_upload(project, "x.csv", 6)
    for _ in range(2):
        uploads.add_chunk(begun, 0, b"ab")
    for number, content in ((2, b"ef"), (1, b"c"), (3, b"gh")):
        with pytest.raises(Refusal):
            uploads.add_chunk(begun, number, content)
    assert Upload.objects.get().received == 2


@pytest.mark.parametrize(("size", "message"), [(0, "x.csv is empty."), (2**40, "x.csv is larger than the limit")])
def test_the_size_is_refused_before_a_byte_is_sent(editor, size, message):
    assert message in editor.post("/p/default/uploads/", {"name": "x.csv", "size": size}).json()["error"]
    assert nothing_is_left()


def test_a_binary_file_is_named_and_leaves_nothing(project, editor):
    page = editor.get(upload(project, bytes(range(256)) * 4, "photo.csv").get_absolute_url(), follow=True)
    assert "photo.csv holds binary data" in page.text
    assert nothing_is_left()


def test_a_malformed_row_far_down_is_named_and_the_rest_can_be_imported(project, editor):
    address = upload(project, as_csv(numbered(12_000)) + 'q,a,"cut').get_absolute_url()
    editor.post(address, {"evaluator": "length"})
    work()
    work()
    page = editor.get(address)
    assert ("logs.csv, line 12,002" in page.text, Dataset.objects.count(), Datapoint.objects.count()) == (True, 0, 0)
    editor.post(f"{address}?{page.context['skipping']}", {"evaluator": "length"})
    work()
    version = Run.objects.get().version
    assert (version.rows, version.notes) == (12_000, ["Left out 1 row that could not be read: line 12,002."])
    assert "q,a,&quot;cut" in editor.get(f"{version.dataset.get_absolute_url()}noted-rows/").text


def test_a_fault_that_an_option_mends_returns_to_the_preview(project, editor):
    address = upload(project, 'answer,rating\na,"1,250"\nb,"3,750"\n').get_absolute_url()
    editor.post(address)
    work()
    assert "“1,250” could have a decimal or a thousands mark" in editor.get(address).text
    editor.post(f"{address}?decimal=,")
    work()
    assert report(Run.objects.get())["metrics"]["rating"]["mean"] == 2.5


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "Tick at least one evaluator"),
        ({"evaluator": "f1_score", "role-2": "metadata"}, "f1_score needs ground truth"),
        ({"evaluator": "length", "role-3": "metadata"}, "nothing to evaluate"),
        ({"evaluator": "length", "role-4": "id"}, "Only one column can be the id"),
    ],
)
def test_a_run_that_could_not_work_is_refused_before_the_import(project, editor, form, message):
    assert message in editor.post(upload(project, as_csv(LOGS)).get_absolute_url(), form).text
    assert Upload.objects.get().state == Upload.State.DRAFT


def test_an_import_cut_off_by_a_stopping_worker_starts_again(project, editor):
    editor.post(upload(project, as_csv(numbered(12_000))).get_absolute_url(), {"import_only": ""})
    stopping.set()
    try:
        work(most=1)
    finally:
        stopping.clear()
    assert not Dataset.objects.exists()
    work()
    assert (Dataset.objects.get().current.rows, Datapoint.objects.count(), Run.objects.count()) == (12_000, 12_000, 0)


def test_an_import_whose_worker_died_is_done_again_without_its_leftovers(project, editor):
    content = as_csv(numbered(12_000))
    editor.post(upload(project, content).get_absolute_url(), {"import_only": ""})
    dead = Import(project, FileFeed(reader_of(content), []), None).__enter__()
    next(dead.write_in_steps())
    Upload.objects.update(version=dead.version)
    work()
    assert (Dataset.objects.get().current.rows, Datapoint.objects.count()) == (12_000, 12_000)


def test_cancelled_and_forgotten_uploads_go(project, editor):
    cancelled = upload(project, as_csv(LOGS))
    editor.post(cancelled.get_absolute_url(), {"evaluator": "length"})
    editor.post(f"{cancelled.get_absolute_url()}cancel/")
    upload(project, as_csv(LOGS))
    Upload.objects.update(changed_at=timezone.now() - timedelta(days=2))
    assert nothing_is_left()


def test_the_sample_is_labelled_better_in_its_second_version_and_has_a_weak_spot(project, editor):
    editor.post("/p/default/runs/sample/")
    work()
    first, second = (report(run)["metrics"] for run in Run.objects.order_by("id"))
    assert first["f1_score"]["high"] < second["f1_score"]["low"]
    assert ">synthetic<" in editor.get(Run.objects.first().get_absolute_url()).text
    frame = version_frame(Dataset.objects.get().current)
    weak = (frame["value:topic"] == "billing") & (frame["value:model"] == "small")
    assert frame["value:correct_v2"][weak].mean() < 0.55 < 0.9 < frame["value:correct_v2"][~weak].mean()
