from django.urls import include, path

from datasets.views import datasets, editing, history, saved_views, sources, uploads

_OF_ONE_DATASET = [
    path("", datasets.detail, name="dataset"),
    path("rename/", datasets.rename, name="dataset-rename"),
    path("delete/", datasets.delete, name="dataset-delete"),
    path("export/<slug:ending>/", datasets.export, name="dataset-export"),
    path("history/", history.history, name="dataset-history"),
    path("changes/", history.changes, name="dataset-changes"),
    path("noted-rows/", history.noted_rows, name="dataset-noted-rows"),
    path("row/", editing.row, name="dataset-row"),
    path("delete-rows/", editing.delete_rows, name="dataset-delete-rows"),
    path("columns/<int:number>/", editing.column, name="dataset-column"),
    path("restore/", editing.restore, name="dataset-restore"),
    path("update/", sources.update, name="dataset-update"),
    path("fetch/", sources.fetch_again, name="dataset-fetch"),
]

urlpatterns = [
    path("datasets/", datasets.dataset_list, name="datasets"),
    path("datasets/<int:dataset_id>/", include(_OF_ONE_DATASET)),
    path("query/", sources.query, name="query"),
    path("connections/new/", sources.add_connection, name="connection-new"),
    path("connections/<int:connection_id>/delete/", sources.delete_connection, name="connection-delete"),
    path("views/", saved_views.save, name="view-save"),
    path("views/<int:view_id>/delete/", saved_views.delete, name="view-delete"),
    path("uploads/", uploads.begin, name="upload-begin"),
    path("uploads/<int:upload_id>/chunks/<int:number>/", uploads.chunk, name="upload-chunk"),
    path("uploads/<int:upload_id>/cancel/", uploads.cancel, name="upload-cancel"),
]
