"""The site's model providers. Only the site admin sees or changes them."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from core.dialogs import delete_dialog, page_behind, refusal_as_message
from evaluators.forms import ProviderForm
from evaluators.judges import providers
from projects.access import FORM, WRITE, site_admin_view


@site_admin_view()
def provider_list(request: HttpRequest) -> HttpResponse:
    context = {"providers": providers.saved_providers(), "environment": sorted(providers.in_environment())}
    return render(request, "evaluators/providers.html", context)


@sensitive_post_parameters("key")
@site_admin_view(FORM)
def edit(request: HttpRequest, provider_id: int | None = None) -> HttpResponse:
    provider = None if provider_id is None else get_object_or_404(providers.saved_providers(), id=provider_id)
    form = ProviderForm(request.POST if request.method == "POST" else None, instance=provider)
    back = page_behind(request, reverse("providers"))
    if form.is_valid():
        messages.success(request, f"Saved “{form.save().name}”.")
        return redirect(back)
    context = {"form": form, "addresses": providers.USUAL_ADDRESSES, "back": back}
    return render(
        request,
        "evaluators/provider_form.html",
        {**context, "title": "Change provider" if provider else "Add provider"},
    )


@site_admin_view(WRITE)
def test(request: HttpRequest, name: str) -> HttpResponse:
    with refusal_as_message(request):
        messages.success(request, providers.try_connection(providers.find_provider(name)))
    return redirect("providers")


@site_admin_view(FORM)
def delete(request: HttpRequest, provider_id: int) -> HttpResponse:
    provider, back = get_object_or_404(providers.saved_providers(), id=provider_id), reverse("providers")
    also = ["its key. Runs that still need it will pause, and the scores that it gave stay"]
    return delete_dialog(
        request, what=f"the provider “{provider.name}”", also=also, instance=provider, back=back, then=back
    )
