"""A monitor's alerts, and the site's webhooks."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from analysis.filters import Range
from core.dialogs import delete_dialog, refusal_as_message
from core.errors import Refusal
from experiments.metrics import named_metrics
from projects.access import FORM, WRITE, ProjectRequest, project_view, site_admin_view
from projects.models import Role
from projects.shown_once import remember, shown_once
from traces import alerts, webhooks
from traces.models import Alert, Monitor, Notice, Webhook
from traces.monitors import monitors_of
from traces.spans import FACTS

MINUTES = (5, 15, 60, 360, 1440, 7 * 1440)
MOST_NOTICES = 10


class ThresholdField(forms.FloatField):
    def to_python(self, value: Any) -> Any:
        text = str(value or "").strip()
        number = super().to_python(text.removesuffix("%"))
        return float(Decimal(str(number)) / 100) if number and text.endswith("%") else number


class AlertForm(forms.ModelForm):  # type: ignore[type-arg]
    metric = forms.ChoiceField()
    threshold = ThresholdField(required=False, widget=forms.TextInput, help_text="Such as 3.5, or 80% for a share.")
    minutes = forms.TypedChoiceField(label="Window", coerce=int)
    webhook = forms.ModelChoiceField(
        Webhook.objects.order_by("name"), required=False, label="Also send to", empty_label="Only in Hive"
    )

    class Meta:
        model = Alert
        fields = ["metric", "statistic", "rule", "threshold", "minutes", "fewest_rows", "webhook"]
        labels = {"statistic": "When its", "rule": "Condition", "fewest_rows": "Fewest scored rows in the window"}
        help_texts = {
            "statistic": "For yes or no, the mean is the share of yes, and the pass rate that of the better one."
        }

    def __init__(self, metrics: list[str], posted: QueryDict | None, alert: Alert) -> None:
        super().__init__(posted, instance=alert)
        fields: Any = self.fields
        fields["minutes"].choices = [(each, alerts.window_text(each)) for each in sorted({*MINUTES, alert.minutes})]
        fields["metric"].choices = [(name, name) for name in metrics]
        fields["statistic"].choices, fields["rule"].choices = Alert.Statistic.choices, Alert.Rule.choices
        fields["webhook"].label_from_instance = lambda webhook: webhook.name
        fields["webhook"].help_text = "The site admin adds webhooks."
        for name, field in fields.items():
            field.disabled = bool(alert.id) and name not in alerts.ADJUSTABLE
            field.widget.attrs["class"] = "form-select" if hasattr(field, "choices") else "form-control"


def monitor_of(request: ProjectRequest, run_id: int) -> Monitor:
    return get_object_or_404(monitors_of(request.project), run=run_id)


def alert_lines(monitor: Monitor) -> dict[str, Any]:
    metrics = named_metrics(monitor.run)
    return {
        "alerts": [
            (each, alerts.rule_text(each, alerts.watched(each, metrics)), _window_filter(each))
            for each in monitor.alerts.select_related("webhook").order_by("id")
        ],
        "notices": Notice.objects.filter(alert__monitor=monitor).order_by("-id")[:MOST_NOTICES],
    }


def _window_filter(alert: Alert) -> Range:
    return Range(FACTS["time"].name, f"{timezone.now() - timedelta(minutes=alert.minutes):%Y-%m-%d %H:%M:%S}")


@project_view(Role.EDITOR, FORM)
def new(request: ProjectRequest, run_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    metrics = [each.name for each in named_metrics(monitor.run) if not each.metric.scorer.is_retired]
    alert = Alert(minutes=alerts.USUAL_MINUTES, fewest_rows=alerts.USUAL_FEWEST_ROWS)
    form = AlertForm(metrics, request.POST or None, alert)
    return _dialog(request, monitor, form, "Add an alert", partial(alerts.create_alert, monitor))


@project_view(Role.EDITOR, FORM)
def edit(request: ProjectRequest, run_id: int, alert_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    alert = get_object_or_404(monitor.alerts, id=alert_id)
    form = AlertForm([alert.metric], request.POST or None, alert)
    if alert.threshold is not None and alerts.is_share(alert, alerts.watched(alert, named_metrics(monitor.run))):
        form.initial["threshold"] = f"{100 * alert.threshold:.12g}%"
    return _dialog(request, monitor, form, "Edit the alert", alerts.adjust_alert)


def _dialog(
    request: ProjectRequest, monitor: Monitor, form: AlertForm, title: str, save: Callable[[Alert], Alert]
) -> HttpResponse:
    error = ""
    if form.is_valid():
        try:
            save(form.save(commit=False))
            return redirect(monitor)
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": title, "form": form, "error": error, "back": monitor.get_absolute_url()}
    return render(request, "monitors/alert.html", context)


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, run_id: int, alert_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    alert, back = get_object_or_404(monitor.alerts, id=alert_id), monitor.get_absolute_url()
    what = f"the alert on {alert.metric}"
    return delete_dialog(request, what=what, also=["its history"], instance=alert, back=back, then=back)


@project_view(Role.VIEWER)
def badge(request: ProjectRequest) -> HttpResponse:
    firing = Alert.objects.filter(monitor__run__project=request.project, is_firing=True).count()
    return render(request, "monitors/badge.html", {"firing": firing})


@sensitive_post_parameters("address")
@site_admin_view(FORM)
def webhook_list(request: HttpRequest) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            own_address = request.build_absolute_uri("/").rstrip("/")
            secret = webhooks.create_webhook(request.POST.get("name", ""), request.POST.get("address", ""), own_address)
            return remember(redirect("webhooks"), "webhook", secret)
        except Refusal as refusal:
            error = str(refusal)
    context = {"webhooks": Webhook.objects.order_by("name"), "error": error}
    return shown_once(request, "monitors/webhooks.html", context, "webhook")


@site_admin_view(WRITE)
def test_webhook(request: HttpRequest, webhook_id: int) -> HttpResponse:
    with refusal_as_message(request):
        webhooks.send_test(webhook := get_object_or_404(Webhook, id=webhook_id))
        messages.success(request, f"{webhook.name} took a test message.")
    return redirect("webhooks")


@site_admin_view(FORM)
def delete_webhook(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook, back = get_object_or_404(Webhook, id=webhook_id), reverse("webhooks")
    also = ["its address and its secret. Alerts that use it still show in Hive"]
    return delete_dialog(
        request, what=f"the webhook “{webhook.name}”", also=also, instance=webhook, back=back, then=back
    )
