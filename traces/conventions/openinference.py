"""OpenInference's attributes."""

from typing import Any

from datasets.columns import Record
from traces.conventions.attributes import Attributes, as_object, objects_in
from traces.conventions.reading import Reading
from traces.spans import from_json_text


def read(attributes: Attributes, reading: Reading) -> None:
    kind = (attributes.take_text("openinference.span.kind") or "").lower()
    parts = attributes.left.get("llm.cost.prompt"), attributes.left.get("llm.cost.completion")
    cost = attributes.take_amount("llm.cost.total")
    if cost is None and any(parts):
        cost = (attributes.take_amount("llm.cost.prompt") or 0) + (attributes.take_amount("llm.cost.completion") or 0)
    reading.note(
        kind={"llm": "model", "unknown": None, "": None}.get(kind, kind),
        model=attributes.take_text("llm.model_name", "embedding.model_name", "reranker.model_name"),
        provider=attributes.take_text("llm.provider", "llm.system"),
        input_tokens=attributes.take_amount("llm.token_count.prompt"),
        output_tokens=attributes.take_amount("llm.token_count.completion"),
        cost=cost,
    )
    if attributes.has(details := "llm.token_count.prompt_details.cache_"):
        reading.cached_tokens = attributes.left.get(f"{details}read"), attributes.left.get(f"{details}write")

    # Beside its messages, a model call's `input.value` and `output.value` are the whole request and reply.
    if asked := _messages(attributes, "llm.input_messages"):
        reading.add_input("messages", asked)
    else:
        reading.add_input("input", _value(attributes, "input"))
    if answers := _messages(attributes, "llm.output_messages"):
        reading.add_answers(answers)
    elif choices := _unwrapped(attributes, "llm.choices", "completion"):
        reading.add_answers([{"content": choice.get("text")} for choice in choices])
    else:
        reading.add_output(_value(attributes, "output"))
    reading.add_input("prompts", attributes.take_nested("llm.prompts"))
    reading.add_input("query", attributes.take("reranker.query"))
    reading.add_input("documents", _unwrapped(attributes, "reranker.input_documents", "document"))
    for key in ("retrieval.documents", "reranker.output_documents"):
        reading.add_output(_unwrapped(attributes, key, "document") or None)
    for key in ("embedding.embeddings", "llm.tools"):  # One value each, rather than a column for each item.
        if (value := attributes.take_nested(key)) is not None:
            attributes.left[key] = value
    if type(own := from_json_text(attributes.left.get("metadata"))) is dict:
        del attributes.left["metadata"]
        attributes.left = own | attributes.left


def _value(attributes: Attributes, side: str) -> Any:
    if (value := attributes.take(f"{side}.value")) is None:
        return None
    return from_json_text(value) if attributes.take(f"{side}.mime_type") == "application/json" else value


def _unwrapped(attributes: Attributes, key: str, wrapper: str) -> list[Record]:
    """The items of a list, each of which has its fields under one more name. Anything else there stays."""
    if not attributes.has(key) or (value := attributes.take_nested(key)) is None:
        return []
    items = [as_object(each.get(wrapper)) for each in objects_in(value)]
    if items and all(items):
        return items
    attributes.left[key] = value
    return []


def _messages(attributes: Attributes, key: str) -> list[Record]:
    messages = _unwrapped(attributes, key, "message")
    for message in messages:
        parts = [as_object(each.get("message_content")) for each in objects_in(message.get("contents"))]
        texts = [part["text"] for part in parts if part.get("type", "text") == "text" and type(part.get("text")) is str]
        if texts:
            message.setdefault("content", "\n\n".join(texts))
        if parts and len(texts) == len(parts):
            del message["contents"]
    return messages
