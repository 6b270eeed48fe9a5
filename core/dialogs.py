"""The small forms that open over a page: rename and delete. Without scripts they are pages of their own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urldefrag

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from core.errors import Refusal
from core.purging import delete_on_record
from core.text import LONGEST_NAME


def leave_dialogs(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. A dialog's redirect is for the whole page, which would otherwise be drawn inside the dialog."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.headers.get("HX-Target") != "dialog" or not isinstance(response, HttpResponseRedirect):
            return response
        here = urldefrag(request.headers.get("HX-Current-URL", "")).url
        is_here = urldefrag(request.build_absolute_uri(response.url)).url == here  # A browser would only scroll.
        return HttpResponseClientRefresh() if is_here else HttpResponseClientRedirect(response.url)

    return respond


def page_behind(request: HttpRequest, otherwise: str) -> str:
    """The page of Hive's that a form says it was sent from."""
    address = request.POST.get("next") or request.GET.get("next", "")
    is_own = address.startswith("/") and address.isprintable() and url_has_allowed_host_and_scheme(address, None)
    return address if is_own else otherwise


@contextmanager
def refusal_as_message(request: HttpRequest) -> Iterator[None]:
    """For a button with no form of its own to show the refusal in. The next page shows it."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


def name_dialog(
    request: HttpRequest, *, title: str, name: str, button: str, save: Callable[[str], str], back: str
) -> HttpResponse:
    """`save` takes the name and returns the address to go to."""
    error = ""
    if request.method == "POST":
        name = request.POST.get("name", "")
        try:
            return redirect(save(name))
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": title, "name": name, "button": button, "back": back, "longest": LONGEST_NAME}
    return render(request, "dialogs/name.html", {**context, "error": error})


def delete_dialog(
    request: HttpRequest, *, what: str, also: Sequence[str], instance: Model, back: str, then: str
) -> HttpResponse:
    """`also` lists what else goes with it."""
    if request.method == "POST":
        delete_on_record(instance, what)
        messages.success(request, f"Deleted {what}.")
        return redirect(then)
    return render(request, "dialogs/delete.html", {"title": f"Delete {what}?", "also": also, "back": back})
