"""Small runs to compare, and the page that compares them."""

from tests.support.inline import finished

VALUE = "def value(outputs): return float(outputs)"


def scored(project, scores, name="correct", **options):
    """A run of existing scores, with a question for each."""
    return finished(project, [{"question": f"q{n}", name: score} for n, score in enumerate(scores)], **options)[0]


def page(client, base, new, part="view", **query):
    address, headers = "/p/default/compare/", {"HX-Target": part}
    return client.get(address, {"base": base.id, "new": new.id, **query}, headers=headers).context


def questions(context):
    column = [header["column"].title for header in context["table"]["headers"]].index("question")
    return [line["cells"][column][1].text for line in context["table"]["rows"]]
