from django.urls import URLPattern, URLResolver, include, path

from evaluators.views import editor, history, listing, providers

of_version = [
    path("", history.version, name="evaluator-version"),
    path("download/", history.download, name="evaluator-download"),
    path("restore/", history.restore, name="evaluator-restore"),
    path("network/", history.allow_network, name="evaluator-network"),
]
in_project: list[URLPattern | URLResolver] = [
    path("", listing.evaluator_list, name="evaluators"),
    path("picker/", listing.picker, name="evaluator-picker"),
    path("models/", listing.models, name="model-names"),
    path("upload/", listing.upload, name="evaluator-upload"),
    path("new/<slug:language>/", editor.new, name="evaluator-new"),
    path("draft/check/", editor.check, name="draft-check"),
    path("draft/datapoint/", editor.datapoint, name="draft-datapoint"),
    path("draft/test/", editor.test, name="draft-test"),
    path("draft/try/", editor.try_rows, name="draft-try"),
    path("draft/save/", editor.save, name="draft-save"),
    path("<int:evaluator_id>/", editor.edit, name="evaluator"),
    path("<int:evaluator_id>/delete/", history.delete, name="evaluator-delete"),
    path("<int:evaluator_id>/versions/<int:number>/", include(of_version)),
]

urlpatterns = [
    path("p/<slug:slug>/evaluators/", include(in_project)),
    path("providers/", providers.provider_list, name="providers"),
    path("providers/new/", providers.edit, name="provider-new"),
    path("providers/<int:provider_id>/", providers.edit, name="provider-edit"),
    path("providers/<int:provider_id>/delete/", providers.delete, name="provider-delete"),
    path("providers/<slug:name>/test/", providers.test, name="provider-test"),
]
