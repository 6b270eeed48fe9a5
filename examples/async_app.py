"""Evaluate an async application, three times on each row."""

import asyncio
from typing import Any

from hive_sdk import aevaluator, evaluate

CAPITALS = {"France": "Paris", "Kenya": "Nairobi", "Peru": "Lima", "Australia": "Canberra"}


async def answer(inputs: dict[str, Any]) -> dict[str, Any]:
    await asyncio.sleep(0.01)  # Where a real application would call its model.
    city = "Sydney" if inputs["country"] == "Australia" else CAPITALS[inputs["country"]]
    return {"response": city, "sources": ["atlas"]}


@aevaluator
async def cites_a_source(outputs: dict[str, Any]) -> bool:
    return bool(outputs["sources"])


evaluate(
    function=answer,
    dataset=[{"inputs": {"country": country}, "ground_truths": {"city": city}} for country, city in CAPITALS.items()],
    evaluators=["exact_match", cites_a_source],
    name="Capitals",
    trials=3,
    max_workers=12,
    metadata={"retriever": "atlas"},
)
