from django.urls import path

from experiments.views import runs, starting

urlpatterns = [
    path("", runs.run_list, name="runs"),
    path("runs/new/", starting.choose_source, name="new-run"),
    path("runs/sample/", starting.from_sample, name="sample"),
    path("uploads/<int:upload_id>/", starting.from_upload, name="upload"),
    path("datasets/<int:dataset_id>/evaluate/", starting.from_dataset, name="dataset-evaluate"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("runs/<int:run_id>/evaluators/", runs.add_evaluators, name="run-add-evaluators"),
    path("runs/<int:run_id>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<int:run_id>/resume/", runs.resume, name="run-resume"),
    path("runs/<int:run_id>/retry/", runs.retry, name="run-retry"),
    path("runs/<int:run_id>/rename/", runs.rename, name="run-rename"),
    path("runs/<int:run_id>/delete/", runs.delete, name="run-delete"),
]
