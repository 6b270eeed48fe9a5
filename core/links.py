"""The template tag for a link that changes a part of the view which the address holds."""

from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html

register = template.Library()


@register.simple_tag(takes_context=True)
def view_link(context: Context, **changes: Any) -> str:
    """An anchor's attributes. `view.js` applies just these changes to the address as it then stands.

    A downloaded report has no address, so there the anchor is plain text.
    """
    if context.get("is_report"):
        return ""
    query = context["request"].GET.copy()
    for name, value in {"page": None, "row": None, **changes}.items():
        values = value if isinstance(value, list | tuple) else [] if value is None else [value]
        query.setlist(name, list(map(str, values)))
    return format_html('href="?{}" data-sets="{}"', query.urlencode(), " ".join(changes))
