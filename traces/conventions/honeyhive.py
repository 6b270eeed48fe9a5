"""HoneyHive's attributes, in both generations of its SDK. A session is a trace, whose root is the session itself."""

from contextlib import suppress
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from core.text import storable
from datasets.columns import Record
from hive_sdk.events import OBJECTS, OUTPUT_FIELDS
from hive_sdk.rows import by_column
from traces.conventions.attributes import Attributes, as_amount, as_object
from traces.conventions.reading import Reading
from traces.spans import from_json_text

_TRACELOOP = "traceloop.association.properties."


def session_of(attributes: Record) -> str | None:
    session_id = attributes.get("honeyhive.session_id") or attributes.get(f"{_TRACELOOP}session_id")
    return str(session_id) if session_id else None


def trace_id_of(session_id: str) -> str:
    with suppress(ValueError):
        return UUID(session_id).hex
    return uuid5(NAMESPACE_OID, storable(session_id)).hex


def read(attributes: Attributes, reading: Reading) -> None:
    error = attributes.take_text("honeyhive_error")
    reading.note(
        kind=attributes.take_text("honeyhive_event_type"),
        name=attributes.take_text("honeyhive_event_name"),
        event_id=attributes.take_text("honeyhive_event_id"),
        source=attributes.take_text("honeyhive.source", f"{_TRACELOOP}source"),
        error=error,
    )
    for repeated in ("honeyhive.session_id", "honeyhive_duration_ms", f"{_TRACELOOP}session_id", f"{_TRACELOOP}source"):
        attributes.take(repeated)
    event = {name: attributes.take_nested(f"honeyhive_{name}") for name in ("inputs", "outputs", "metadata", *OBJECTS)}
    if type(inputs := event["inputs"]) is dict:
        inputs |= as_object(inputs.pop("_params_", None))
        event["inputs"] = {name: from_json_text(value) for name, value in inputs.items()}
    attributes.left |= as_object(attributes.take_nested(_TRACELOOP[:-1])) | read_event(event, reading)


def read_event(event: Record, reading: Reading) -> Record:
    """From the parts that an event and a span share. Returns the sender's own metadata."""
    for name, value in by_column(event.get("inputs"), "input").items():
        reading.add_input(name, value)
    outputs: Any = event.get("outputs")
    if field := next((each for each in OUTPUT_FIELDS if as_object(outputs).get(each) is not None), ""):
        others = {name: value for name, value in outputs.items() if name != field}
        outputs = outputs[field]
        reading.note(other_outputs=others or None)
    if outputs not in (None, {}):
        reading.add_output(outputs)
        reading.note(output_field=field)
    objects = {name: dict(as_object(event.get(name))) for name in OBJECTS}
    reading.ground_truth |= by_column(objects["feedback"].pop("ground_truth", None), "ground_truth")
    reading.note(**{name: value or None for name, value in objects.items()})

    own, config = dict(as_object(event.get("metadata"))), objects["config"]
    model, provider = (config.get(name) or own.get(name) for name in ("model", "provider"))
    figures = own | as_object(own.get("usage")) | objects["metrics"]
    reading.note(
        model=model and str(model),
        provider=provider and str(provider),
        input_tokens=as_amount(figures.get("input_tokens", figures.get("prompt_tokens"))),
        output_tokens=as_amount(figures.get("output_tokens", figures.get("completion_tokens"))),
        cost=as_amount(figures.get("cost")),
    )
    return own
