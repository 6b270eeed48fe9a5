from django.urls import path

from experiments.views import comparison, listing, playground, run_page, runs, starting, uploading

urlpatterns = [
    path("", listing.run_list, name="runs"),
    path("evaluators/<int:evaluator_id>/runs/", listing.behind, name="runs-behind"),
    path("runs/new/", starting.choose_source, name="new-run"),
    path("playground/", playground.playground, name="playground"),
    path("compare/", comparison.compare, name="compare"),
    path("compare/report/", comparison.download, name="compare-report"),
    path("runs/sample/", starting.from_sample, name="sample"),
    path("uploads/<int:upload_id>/", uploading.from_upload, name="upload"),
    path("datasets/<int:dataset_id>/evaluate/", starting.from_dataset, name="dataset-evaluate"),
    path("runs/<int:run_id>/", run_page.detail, name="run"),
    path("runs/<int:run_id>/report/", run_page.download, name="run-report"),
    path("runs/<int:run_id>/export/<slug:ending>/", run_page.export, name="run-export"),
    path("runs/<int:run_id>/dataset/", runs.save_as_dataset, name="run-dataset"),
    path("runs/<int:run_id>/compare/", comparison.choose, name="run-compare"),
    path("runs/<int:run_id>/metrics/<int:metric_id>/", runs.metric_reading, name="run-metric"),
    path("runs/<int:run_id>/repeat/", starting.repeat, name="run-repeat"),
    path("runs/<int:run_id>/pin/", runs.pin, name="run-pin"),
    path("runs/<int:run_id>/share-evaluator/", comparison.share_evaluator, name="run-share-evaluator"),
    path("runs/<int:run_id>/evaluators/", runs.add_evaluators, name="run-add-evaluators"),
    path("runs/<int:run_id>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<int:run_id>/resume/", runs.resume, name="run-resume"),
    path("runs/<int:run_id>/retry/", runs.retry, name="run-retry"),
    path("runs/<int:run_id>/rename/", runs.rename, name="run-rename"),
    path("runs/<int:run_id>/delete/", runs.delete, name="run-delete"),
]
