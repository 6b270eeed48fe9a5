"""OpenAI's chat completions and Anthropic's messages: the request for a question, and the reply's parts."""

from dataclasses import dataclass
from typing import Any

from evaluators.judges.tasks import Question, Task
from evaluators.models import Provider, Reply

ANTHROPIC_VERSION = "2023-06-01"

# What a server may turn out to refuse, and how the run's page says so.
ADJUSTMENTS = {
    "no_temperature": "takes no temperature, so none is sent",
    "max_completion_tokens": "is sent max_completion_tokens in place of max_tokens",
    "no_token_limit": "refused the limit on tokens, so none is sent",
    "no_schema": "has no structured output, so its replies are read as text",
}


@dataclass(frozen=True)
class Answer:
    text: str
    fault: str
    input_tokens: int | None
    output_tokens: int | None
    seconds: float


def url(provider: Provider, path: str = "") -> str:
    """The address of a route; by default, the one for model calls."""
    if provider.protocol == Provider.Protocol.ANTHROPIC:
        return f"{provider.address.removesuffix('/v1')}/v1/{path or 'messages'}"
    return f"{provider.address}/{path or 'chat/completions'}"


def headers(provider: Provider, key: str) -> dict[str, str]:
    if provider.protocol == Provider.Protocol.ANTHROPIC:
        return {"x-api-key": key, "anthropic-version": ANTHROPIC_VERSION}
    return {"Authorization": f"Bearer {key}"} if key else {}


def request_body(provider: Provider, task: Task, question: Question, adjustments: frozenset[str]) -> dict[str, Any]:
    is_anthropic = provider.protocol == Provider.Protocol.ANTHROPIC
    messages = [{"role": "user", "content": question.prompt}]
    body: dict[str, Any] = {"model": task.model_name, "messages": messages, **task.parameters}
    if question.system and is_anthropic:
        body["system"] = question.system
    elif question.system:
        messages.insert(0, {"role": "system", "content": question.system})
    if "no_temperature" in adjustments:
        body.pop("temperature", None)
    if "no_token_limit" not in adjustments:
        body["max_completion_tokens" if "max_completion_tokens" in adjustments else "max_tokens"] = task.max_tokens
    if task.schema and "no_schema" not in adjustments:
        if is_anthropic:
            body["output_config"] = {"format": {"type": "json_schema", "schema": task.schema}}
        else:
            described = {"name": "verdict", "strict": True, "schema": task.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def adjustments_for(provider: Provider, task: Task) -> list[str]:
    """Those that are known of its model and change its requests."""
    unused = {"no_temperature": "temperature" not in task.parameters, "no_schema": not task.schema}
    return [name for name in provider.adjustments.get(task.model_name, ()) if not unused.get(name)]


def next_adjustment(provider: Provider, task: Task, complaint: str, made: frozenset[str]) -> str | None:
    """What to change after a request was refused as bad. Servers word it freely, so the schema is the last resort."""
    complaint, is_openai = complaint.lower(), provider.protocol == Provider.Protocol.OPENAI
    fitting = {
        "no_temperature": "temperature" in complaint and _refuses_any_temperature(task, complaint),
        "max_completion_tokens": is_openai and "max_completion_tokens" in complaint and "max_tokens" in complaint,
        "no_token_limit": is_openai
        and any(word in complaint for word in ("max_tokens", "max_completion_tokens", "context length")),
        "no_schema": bool(task.schema),
    }
    return next((name for name, fits in fitting.items() if fits and name not in made), None)


def _refuses_any_temperature(task: Task, complaint: str) -> bool:
    """Rather than one that is out of range, or sent together with top_p. A change is remembered for all calls."""
    return 0 <= task.parameters.get("temperature", -1) <= 1 and "top_p" not in complaint


def read_answer(provider: Provider, reply: Any, seconds: float) -> Answer:
    """Raises LookupError, TypeError or AttributeError if this is not a reply of the protocol."""
    usage = reply.get("usage") or {}
    if provider.protocol == Provider.Protocol.ANTHROPIC:
        content, ending, refusal = reply["content"], reply.get("stop_reason"), None
        tokens = usage.get("input_tokens"), usage.get("output_tokens")
    else:
        choice = reply["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
        ending = choice.get("finish_reason")
        tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    fault = ""
    if ending in ("length", "max_tokens", "model_context_window_exceeded"):
        fault = Reply.Fault.CUT_OFF
    elif refusal or ending in ("refusal", "content_filter"):
        fault = Reply.Fault.REFUSED
    used_in, used_out = (count if type(count) is int and 0 <= count < 2**31 else None for count in tokens)
    return Answer(str(content or refusal or ""), fault, used_in, used_out, seconds)
