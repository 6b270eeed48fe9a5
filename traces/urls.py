from django.urls import URLPattern, URLResolver, include, path

from traces import ingest
from traces.views import alerts, monitors, traces

_OF_A_MONITOR = [
    path("", monitors.detail, name="monitor"),
    path("export/<slug:ending>/", monitors.export, name="monitor-export"),
    path("dataset/", monitors.save_as_dataset, name="monitor-dataset"),
    path("edit/", monitors.edit, name="monitor-edit"),
    path("evaluators/", monitors.evaluators, name="monitor-evaluators"),
    path("backfill/", monitors.backfill, name="monitor-backfill"),
    path("pause/", monitors.pause, name="monitor-pause"),
    path("delete/", monitors.delete, name="monitor-delete"),
    path("alerts/new/", alerts.new, name="alert-new"),
    path("alerts/<int:alert_id>/edit/", alerts.edit, name="alert-edit"),
    path("alerts/<int:alert_id>/delete/", alerts.delete, name="alert-delete"),
]
_OF_A_PROJECT: list[URLPattern | URLResolver] = [
    path("traces/", traces.listing, name="traces"),
    path("traces/export/<slug:ending>/", traces.export, name="traces-export"),
    path("traces/dataset/", traces.save_as_dataset, name="traces-dataset"),
    path("traces/retention/", traces.retention, name="retention"),
    path("traces/<slug:trace_id>/", traces.detail, name="trace"),
    path("monitors/", monitors.listing, name="monitors"),
    path("monitors/new/", monitors.new, name="monitor-new"),
    path("monitors/firing/", alerts.badge, name="alerts-firing"),
    path("monitors/<int:run_id>/", include(_OF_A_MONITOR)),
]

urlpatterns = [
    path("v1/traces", ingest.receive),
    path("p/<slug:slug>/", include(_OF_A_PROJECT)),
    path("webhooks/", alerts.webhook_list, name="webhooks"),
    path("webhooks/<int:webhook_id>/test/", alerts.test_webhook, name="webhook-test"),
    path("webhooks/<int:webhook_id>/delete/", alerts.delete_webhook, name="webhook-delete"),
]
