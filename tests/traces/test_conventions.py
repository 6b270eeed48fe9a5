import json

import pytest
from genai_prices import Usage, calc_price

from tests.support.traffic import pairs, send, span
from traces.costs import cost_of

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is it?"}]


def parts(text):
    return [{"type": "text", "content": text}]


def flat(start, messages):
    return {start.format(place) + key: value for place, each in enumerate(messages) for key, value in each.items()}


ASKED, ANSWERED = [{"role": "user", "parts": parts("Where is it?")}], [{"role": "assistant", "parts": parts("Here.")}]
GENAI = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100}
DETAILS = {
    "gen_ai.system_instructions": parts("Be brief."),
    "gen_ai.input.messages": ASKED,
    "gen_ai.output.messages": ANSWERED,
}
SPANS = {
    "genai": span(
        {"gen_ai.operation.name": "chat", **GENAI, **{key: json.dumps(each) for key, each in DETAILS.items()}}
    ),
    "genai, structured": span(GENAI | DETAILS),
    "genai, in an event": span(
        GENAI, events=[{"name": "gen_ai.client.inference.operation.details", "attributes": pairs(DETAILS)}]
    ),
    "genai, an event a message": span(
        GENAI,
        events=[
            *(
                {"name": f"gen_ai.{each['role']}.message", "attributes": pairs({"content": each["content"]})}
                for each in CHAT
            ),
            {"name": "gen_ai.choice", "attributes": pairs({"message": {"content": "Here."}})},
        ],
    ),
    "genai, numbered": span(
        {"gen_ai.response.model": "gpt-4o", "gen_ai.usage.prompt_tokens": 1000, "gen_ai.usage.completion_tokens": "100"}
        | flat("gen_ai.prompt.{}.", CHAT)
        | {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "Here."}
    ),
    "openinference": span(
        {"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o", "output.value": '{"id": "whole reply"}'}
        | {"llm.token_count.prompt": 1000, "llm.token_count.completion": 100}
        | flat("llm.input_messages.{}.message.", CHAT)
        | {
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.contents.0.message_content.text": "Here.",
        }
    ),
    "honeyhive 1": span(
        {
            "honeyhive_event_type": "model",
            "honeyhive_inputs.messages": json.dumps(CHAT),
            "honeyhive_outputs.result": "Here.",
        }
        | {
            "honeyhive_config.model": "gpt-4o",
            "honeyhive_metadata.prompt_tokens": 1000,
            "honeyhive_metadata.completion_tokens": 100,
        }
    ),
    "honeyhive 0.2": span(
        {"honeyhive_event_type": "model", "honeyhive_outputs.content": "Here.", **GENAI}
        | flat("honeyhive_inputs._params_.messages.{}.", CHAT)
    ),
}


def stored(api, sent):
    send(api, [sent])
    return api.every("spans")[-1]


@pytest.mark.parametrize("name", SPANS)
def test_each_convention_gives_the_same_row(api, name):
    row = stored(
        api, {**SPANS[name], "attributes": SPANS[name]["attributes"] + pairs({"user.tier": "gold", "name": "mine"})}
    )
    assert (row["inputs"], row["outputs"]) == ({"messages": CHAT}, {"output": "Here."})
    wanted = {"kind": "model", "model": "gpt-4o", "input_tokens": 1000, "output_tokens": 100, "cost": 0.0035}
    wanted |= {"duration_ms": 250, "service": "shop", "user.tier": "gold", "name": "step", "attribute.name": "mine"}
    assert {key: row["metadata"][key] for key in wanted} == wanted


def test_tools_retrievals_and_a_senders_own_cost(api):
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.arguments": '{"n": 1}',
        "gen_ai.tool.call.result": "ok",
    }
    assert [stored(api, span(tool))[part] for part in ("inputs", "outputs")] == [
        {"arguments": {"n": 1}},
        {"output": "ok"},
    ]
    search = {
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.content": "x",
        "metadata": '{"shard": 2}',
    }
    row = stored(api, span(search))
    assert (row["outputs"]["output"], row["metadata"]["kind"], row["metadata"]["shard"]) == (
        [{"content": "x"}],
        "retriever",
        2,
    )
    calling = [{"role": "assistant", "parts": [{"type": "tool_call", "name": "find"}]}]
    row = stored(api, span({**GENAI, "gen_ai.output.messages": calling, "llm.cost.total": 0.5}))
    assert (row["outputs"]["output"]["parts"], row["metadata"]["cost"]) == (calling[0]["parts"], 0.5)
    assert "cost" not in stored(api, span(GENAI | {"gen_ai.request.model": "our-own"}))["metadata"]


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize(
    "tokens", [(7, 3, 0, 0), (5000, 200, 4000, 500), (190_000, 900, 0, 0), (250_000, 900, 1000, 0)]
)
def test_costs_are_the_price_lists_even_across_tiers(model, tokens):
    usage = Usage(
        **dict(zip(("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"), tokens, strict=True))
    )
    assert cost_of(model, None, "2027-01-05T12", *tokens) == pytest.approx(float(calc_price(usage, model).total_price))
