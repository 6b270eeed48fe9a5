from django.urls import include, path, re_path
from rest_framework.routers import SimpleRouter

from core.progress import ProgressConsumer
from datasets.api import DatasetViewSet
from datasets.progress import UploadProgress
from experiments.api import RunViewSet
from experiments.progress import RunProgress
from hive import views

api = SimpleRouter(use_regex_path=False)
api.register("datasets", DatasetViewSet, basename="api-dataset")
api.register("runs", RunViewSet, basename="api-run")

urlpatterns = [
    path("health", views.health),
    path("workers/", views.workers, name="workers"),
    path("api/v1/", include(api.urls)),
    path("", include("projects.urls")),
    path("p/<slug:slug>/", include("datasets.urls")),
    path("", include("evaluators.urls")),
    path("p/<slug:slug>/", include("experiments.urls")),
]

socket_patterns = [
    path("p/<slug:slug>/uploads/<int:upload_id>/progress/", UploadProgress.as_asgi()),
    path("p/<slug:slug>/runs/<int:run_id>/progress/", RunProgress.as_asgi()),
    re_path("", ProgressConsumer.as_asgi()),  # Refuses, where the router would raise.
]

handler400 = views.bad_request
