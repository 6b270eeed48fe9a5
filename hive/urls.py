from django.urls import include, path, re_path

from core.progress import ProgressConsumer
from datasets.progress import UploadProgress
from experiments.progress import RunProgress
from hive import api_docs, views

urlpatterns = [
    path("health", views.health, name="health"),
    path("status/", views.status, name="status"),
    path("status/metrics", views.metrics, name="metrics"),
    path("workers/", views.workers, name="workers"),
    path("api/v1/schema/", api_docs.schema, name="api-schema"),
    path("api/v1/docs/", api_docs.page, name="api-docs"),
    path("api/v1/", include("hive.api_urls")),
    re_path("^api/", api_docs.unknown_route),
    path("", include("projects.urls")),
    path("p/<slug:slug>/", include("datasets.urls")),
    path("", include("evaluators.urls")),
    path("p/<slug:slug>/", include("experiments.urls")),
    path("", include("traces.urls")),
    path("p/<slug:slug>/", include("reviews.urls")),
    path("", include("compat.urls")),
]

socket_patterns = [
    path("p/<slug:slug>/uploads/<int:upload_id>/progress/", UploadProgress.as_asgi()),
    path("p/<slug:slug>/runs/<int:run_id>/progress/", RunProgress.as_asgi()),
    re_path("", ProgressConsumer.as_asgi()),  # Refuses, where the router would raise.
]

handler400 = views.bad_request
handler500 = views.server_error
