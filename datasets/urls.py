from django.urls import path

from datasets.views import datasets, saved_views, uploads

urlpatterns = [
    path("datasets/", datasets.dataset_list, name="datasets"),
    path("datasets/<int:dataset_id>/", datasets.detail, name="dataset"),
    path("datasets/<int:dataset_id>/rename/", datasets.rename, name="dataset-rename"),
    path("datasets/<int:dataset_id>/delete/", datasets.delete, name="dataset-delete"),
    path("views/", saved_views.save, name="view-save"),
    path("views/<int:view_id>/delete/", saved_views.delete, name="view-delete"),
    path("uploads/", uploads.begin, name="upload-begin"),
    path("uploads/<int:upload_id>/chunks/<int:number>/", uploads.chunk, name="upload-chunk"),
    path("uploads/<int:upload_id>/cancel/", uploads.cancel, name="upload-cancel"),
]
