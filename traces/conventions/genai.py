"""OpenTelemetry's GenAI attributes, with the older forms that instrumentations still send."""

from typing import Any

from datasets.columns import Record
from traces.conventions.attributes import Attributes, as_object, objects_in
from traces.conventions.reading import Reading
from traces.spans import from_json_text

KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("invoke_agent", "create_agent"), "agent"),
    "embeddings": "embedding",
    "retrieval": "retriever",
    "execute_tool": "tool",
    "invoke_workflow": "chain",
}
# Their attributes count as the span's own.
CONTENT_EVENTS = ("gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")
MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
CHOICE_EVENT = "gen_ai.choice"


def read(attributes: Attributes, events: list[tuple[str, Record]], reading: Reading) -> None:
    reading.note(
        kind=KINDS.get(str(attributes.left.get("gen_ai.operation.name"))),
        model=attributes.take_text("gen_ai.response.model", "gen_ai.request.model"),
        provider=attributes.take_text("gen_ai.provider.name", "gen_ai.system"),
        input_tokens=attributes.take_amount("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        output_tokens=attributes.take_amount("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        cost=attributes.take_amount("gen_ai.usage.cost"),  # The conventions have none, and gateways use this.
        session_id=attributes.take_text("gen_ai.conversation.id"),
    )
    if attributes.has("gen_ai.usage.cache_"):
        read_tokens, written = (
            attributes.left.get(f"gen_ai.usage.cache_{each}.input_tokens") for each in ("read", "creation")
        )
        reading.cached_tokens = read_tokens, written

    asked = from_json_text(attributes.take("gen_ai.input.messages") or attributes.take_nested("gen_ai.prompt"))
    asked = asked or [{"role": MESSAGE_EVENTS[name], **_said(its)} for name, its in events if name in MESSAGE_EVENTS]
    system = from_json_text(attributes.take("gen_ai.system_instructions"))
    first = [_message({"role": "system", "parts": system})] if system else []
    if type(asked) is dict:  # Such as gen_ai.prompt.name, beside any numbered messages.
        attributes.left |= {f"gen_ai.prompt.{key}": asked.pop(key) for key in list(asked) if not key.isdecimal()}
        asked = list(asked.values())
    if type(asked) is list and len(messages := objects_in(asked)) == len(asked):
        reading.add_input("messages", first + list(map(_message, messages)))
    else:
        reading.add_input("messages", first)
        reading.add_input("input", asked)
    reading.add_input("arguments", from_json_text(attributes.take("gen_ai.tool.call.arguments")))
    reading.add_input("query", attributes.take("gen_ai.retrieval.query.text"))

    answers = from_json_text(attributes.take("gen_ai.output.messages") or attributes.take_nested("gen_ai.completion"))
    answers = answers or [_choice(its) for name, its in events if name == CHOICE_EVENT]
    if (messages := objects_in(answers)) and all(each.keys() & {"role", "content"} for each in messages):
        reading.add_answers(list(map(_message, messages)))
    else:
        reading.add_output(answers or None)
    reading.add_output(from_json_text(attributes.take("gen_ai.tool.call.result", "gen_ai.retrieval.documents")))


def _message(message: Record) -> Record:
    """With its text parts as its `content`, as chat APIs have it."""
    if (parts := message.get("parts")) is None:
        return message
    texts, others = [], []
    for part in parts if type(parts) is list else [parts]:
        text = part.get("content") if type(part) is dict and part.get("type") == "text" else part
        if type(text) is str:
            texts.append(text)
        else:
            others.append(part)
    found = {**message, "content": "\n\n".join(texts), "parts": others}
    if not others:
        del found["parts"]
    return found


def _said(event: Record) -> Record:
    return {key: value for key, value in event.items() if not key.startswith("gen_ai.")}


def _choice(event: Record) -> Record:
    message: Any = from_json_text(event.get("message"))
    return {"role": "assistant", **(as_object(message) or {"content": message or event.get("content")})}
