"""Each limit, and how to pass it. The figures are the docs' own, so that a limit which drifts from them is caught."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks import oversized as big
from benchmarks.capped import PAGES, Reply, Server

MB, GB = 2**20, 2**30
PROMPT = {"model": "openai:gpt-4o", "user": "{{ question }}"}
CELL = "limit of 33,554,432 characters"


@dataclass(frozen=True)
class Case:
    name: str
    just_past: int
    far_past: int
    send: Callable[[Server, int], Reply]
    status: int  # A page, a row's error and OTLP's partial success come with 200.
    words: str  # Of the refusal.
    far_words: str = ""  # Where a parser gives up first, with a status of 400.
    is_bulky: bool = False  # Its far input takes too long to make and send for the test.


def _conditions(count: int) -> list[str]:
    return [f"question.length>{number}" for number in range(count)]


def _run(server: Server, **body: Any) -> Reply:
    return server.api("runs", {"dataset_id": 1, **body})


def _filtered_page(server: Server, **query: Any) -> Reply:
    return server.send("GET", f"{PAGES}datasets/1/", params=query)


def _judge(server: Server, text: str) -> Reply:
    return server.api("evaluators", {"name": "judge", "language": "judge", "text": text})


def _edited_judge(server: Server, prompt: str) -> Reply:
    fields = {"name": "judge", "language": "judge", "model": "openai:gpt-4o", "returns": "boolean"}
    return server.page("evaluators/draft/save/", text=prompt, **fields)


def _tested_judge(server: Server, output: str, times: int) -> Reply:
    text = big.judge("{{ outputs }}" * times)
    return server.api("evaluators/test", {"language": "judge", "text": text, "rows": [{"outputs": output}]})


def _evaluator_file(server: Server, text: str) -> Reply:
    return server.send("POST", f"{PAGES}evaluators/upload/", files={"file": ("mine.py", text.encode())})


def _prompt(server: Server, **changes: Any) -> Reply:
    return server.api("prompts/try", {"dataset_id": 1, "prompts": [PROMPT | changes]})


def _playground(server: Server, copies: int = 1, **changes: str) -> Reply:
    blank = dict.fromkeys(["name", "system", "temperature", "top_p", "max_tokens", "parameters"], "")
    fields = {f"prompt-{name}": [text] * copies for name, text in (blank | PROMPT | changes).items()}
    return server.page("playground/?dataset=1", action="try", **fields)


# fmt: off
CASES = [
    Case("request: API", 8 * MB + 1, 100 * GB,
         lambda s, n: s.stream("/api/v1/datasets/", n), 413, "at most 8 MB"),
    Case("request: API, of unknown size", 8 * MB + 1, 100 * GB,
         lambda s, n: s.stream("/api/v1/datasets/", n, says_size=False), 413, "at most 8 MB"),
    Case("request: page", 8 * MB + 1, 100 * GB,
         lambda s, n: s.stream(f"{PAGES}playground/", n), 413, "at most 8 MB"),
    Case("request: results", 20_001, 600_000,
         lambda s, n: s.api("runs/1/results", {"results": [{"row": 1}] * n}), 400, "length <= 20000", is_bulky=True),
    Case("request: OTLP", 64 * MB + 1, 100 * GB,
         lambda s, n: s.stream("/v1/traces", n), 413, "at most 64 MB"),
    Case("request: spans in protobuf", 50_001, 30_000_000,
         lambda s, n: s.export(big.protobuf_spans(n), "x-protobuf"), 413, "at most 50,000 spans"),
    Case("request: spans in JSON", 50_001, 20_000_000,
         lambda s, n: s.export(big.json_spans(n), "json"), 413, "at most 50,000 spans"),
    Case("request: resources in protobuf", 50_001, 30_000_000,
         lambda s, n: s.export(big.packed(b"", b"\n\0", n), "x-protobuf"), 413, "at most 50,000 resources"),
    Case("request: resources in JSON", 50_001, 20_000_000,
         lambda s, n: s.export(big.packed(b'{"resourceSpans": [{}', b",{}", n - 1, b"]}"), "json"),
         413, "at most 50,000 resources"),

    Case("upload: API", 20 * GB + 1, 2**50,
         lambda s, n: s.api("uploads", {"file_name": "a.csv", "size": n}), 422, "limit of 20 GB"),
    Case("upload: page", 20 * GB + 1, 2**50,
         lambda s, n: s.page("uploads/", name="a.csv", size=n), 400, "limit of 20 GB"),
    Case("upload: CSV cell", 32 * MB + 1, 128 * MB,
         lambda s, n: s.upload("a.csv.gz", big.packed(b"question,answer\nWhy?,", b"x", n)),
         422, CELL, is_bulky=True),
    Case("upload: JSON row", 32 * MB + 1, 128 * MB,
         lambda s, n: s.upload("a.json.gz", big.packed(b'[{"a":"', b"x", n - 8, b'"}]')), 422, CELL, is_bulky=True),
    Case("upload: Parquet cell", 32 * MB + 1, 160 * MB,
         lambda s, n: s.upload("a.parquet", big.parquet(f"SELECT repeat('x', {n}) AS a")), 422, CELL, is_bulky=True),
    Case("upload: CSV columns", 2001, 30_000_000,
         lambda s, n: s.upload("a.csv.gz", big.wide_csv(n), by_page=True), 200, "the limit is 2,000"),
    Case("upload: JSON columns", 2001, 500_000,
         lambda s, n: s.upload("a.jsonl", big.wide_json(n)), 422, "the limit is 2,000", is_bulky=True),
    Case("upload: a sheet's cells", 10_001, 1_000_000,
         lambda s, n: s.upload("a.xlsx", big.workbook(n, 10_000)), 422, "limit of 100 million cells"),

    Case("unpacked: gzip", 256 * MB + 1, 4 * GB,
         lambda s, n: s.upload("a.csv.gz", big.packed_rows(n, "x"), by_page=True), 200, "limit of 250 times",
         is_bulky=True),
    Case("unpacked: gzip, not ASCII", 256 * MB + 1, 4 * GB,
         lambda s, n: s.upload("a.csv.gz", big.packed_rows(n, "é")), 422, "limit of 250 times", is_bulky=True),
    Case("unpacked: workbook", 2 * GB + 1, 2**40,
         lambda s, n: s.upload("a.xlsx", big.workbook_that_declares(n)), 422, "limit of 2 GB"),
    Case("unpacked: OTLP", 64 * MB + 1, 20 * GB,
         lambda s, n: s.export(big.packed(b"", b" ", n), "json"), 413, "at most 64 MB"),

    Case("nesting: file", 101, 1_000_000,
         lambda s, n: s.upload("a.jsonl", f'{{"a": {big.nested(n - 1)}}}'.encode()), 422, "limit of 100 levels"),
    Case("nesting: API row", 101, 1_000_000,
         lambda s, n: s.api("datasets", f'{{"name": "Deep", "rows": [{{"outputs": {big.nested(n)}}}]}}'),
         422, "more than 100 levels", "nested too deeply"),
    Case("nesting: span in JSON", 102, 100_000,
         lambda s, n: s.export(big.deep_json_span(n), "json"), 200, "more than 100 levels", "more than 100 levels"),
    Case("nesting: span in protobuf", 50, 10_000,
         lambda s, n: s.export(big.deep_protobuf_span(n), "x-protobuf"), 200, "more than 100 messages"),
    Case("nesting: a prompt's parameters", 51, 100_000,
         lambda s, n: _playground(s, parameters=f'{{"a": {big.nested(n - 1)}}}'), 200, "50 levels"),
    Case("nesting: a judge's lists", 101, 90_000,
         lambda s, n: _judge(s, f"labels = {big.nested(n)}"), 422, "more than 100 levels"),
    Case("nesting: a judge's keys", 101, 90_000,
         lambda s, n: _judge(s, "a." * (n - 1) + "a = 1"), 422, "more than 100 levels"),

    Case("filter: conditions, API", 51, 300_000,
         lambda s, n: _run(s, where=_conditions(n)), 422, "at most 50 conditions"),
    Case("filter: conditions, page", 51, 2000,
         lambda s, n: _filtered_page(s, f=_conditions(n)), 200, "at most 50 conditions", is_bulky=True),
    Case("filter: a condition, API", 20_001, 8_000_000,
         lambda s, n: _run(s, where=["a=".ljust(n, "x")]), 422, "at most 20,000 characters"),
    Case("filter: a condition, page", 20_001, 60_000,
         lambda s, n: _filtered_page(s, f="a=".ljust(n, "x")), 200, "at most 20,000 characters"),
    Case("filter: search, API", 501, 8_000_000,
         lambda s, n: _run(s, search="x" * n), 422, "at most 500 characters"),
    Case("filter: search, page", 501, 60_000,
         lambda s, n: _filtered_page(s, q="x" * n), 200, "at most 500 characters"),

    Case("template: judge, API", 200_001, 8_000_000,
         lambda s, n: _judge(s, "#" * n), 422, "at most 200,000 characters"),
    Case("template: judge, page", 199_990, 8_000_000,  # Its settings count too.
         lambda s, n: _edited_judge(s, "{{ outputs }}".ljust(n, "x")), 200, "at most 200,000 characters"),
    Case("template: evaluator's file", 200_001, 2_500_000,
         lambda s, n: _evaluator_file(s, "語" * n), 200, "at most 200,000 characters"),
    Case("template: prompt, API", 500_001, 8_000_000,
         lambda s, n: _prompt(s, user="x" * n), 400, "length <= 500000"),
    Case("template: prompt, page", 500_001, 8_000_000,
         lambda s, n: _playground(s, user="x" * n), 200, "at most 500000 characters"),
    Case("template: parameters", 100_001, 8_000_000,
         lambda s, n: _prompt(s, parameters={"a": "x" * (n - 9)}), 422, "at most 100,000 characters"),
    Case("template: prompts side by side", 7, 600,
         lambda s, n: _playground(s, n), 200, "at most 6 prompts"),
    Case("template: places to fill", 2001, 35_000,
         lambda s, n: _prompt(s, user="{{ question }}" * n), 422, "at most 2,000 names"),
    Case("template: a name", 1001, 499_000,
         lambda s, n: _prompt(s, user="{{" + ("a." * n)[:n] + "}}"), 422, "at most 1,000 characters"),
    Case("template: prompt, filled", 81, 2000,
         lambda s, n: _prompt(s, user="{{ context }}" * n), 200, "limit of 8,000,000 characters"),
    Case("template: judge, filled", 4001, 8_000_000,
         lambda s, n: _tested_judge(s, "x" * n, 2000), 200, "limit of 8,000,000 characters"),
]
# fmt: on
