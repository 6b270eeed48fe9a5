"""A team's program, run with a real release of the honeyhive SDK. It prints what it saw, as JSON."""

import json
import os
import sys
from pathlib import Path

URL, KEY, JOB = sys.argv[1:]


def loopback_only(event, arguments):
    host = {"socket.getaddrinfo": lambda: arguments[0], "socket.connect": lambda: arguments[1][0]}.get(event)
    if host and host() != "127.0.0.1":
        print(f"The SDK tried to reach {host()}", file=sys.stderr, flush=True)
        os._exit(3)


sys.addaudithook(loopback_only)
os.environ.update(
    HH_API_URL=URL, HH_API_KEY=KEY, HONEYHIVE_TELEMETRY="false", TRACELOOP_TELEMETRY="false", NO_PROXY="*"
)

import honeyhive  # noqa: E402

IS_OLD = not getattr(honeyhive, "__version__", "0").startswith("1.")
CITIES = {"France": "Paris", "Peru": "Lima", "Atlantis": "none"}
RECORDS = [{"country": country, "capital": capital} for country, capital in CITIES.items()]
client = honeyhive.HoneyHive(**{"bearer_auth" if IS_OLD else "api_key": KEY}, server_url=URL)


def capital_of(inputs, shouts):
    if inputs["country"] == "Atlantis":
        raise LookupError("no such country")
    return CITIES[inputs["country"]].upper() if shouts else CITIES[inputs["country"]]


@honeyhive.evaluator()
def is_right(outputs, inputs, ground_truth):
    return outputs == ground_truth["capital"]


def letters(outputs, inputs, ground_truth):
    return {"score": len(outputs), "explanation": "counted"}


def experiment(name, shouts=False, **rows):
    def new_style(row):
        return capital_of(row["inputs"], shouts)

    def old_style(inputs, ground_truths):
        return capital_of(inputs, shouts)

    access = {"hh_api_key": KEY, "hh_project": "demo"} if IS_OLD else {"api_key": KEY, "print_results": False}
    function = old_style if IS_OLD else new_style
    return honeyhive.evaluate(
        function=function, evaluators=[is_right, letters], name=name, server_url=URL, **access, **rows
    ).run_id


def experiments():
    truth, mapping = (
        "ground_truths" if IS_OLD else "ground_truth",
        {"inputs": ["country"], "ground_truth": ["capital"], "history": []},
    )
    inline = [{"inputs": {"country": country}, truth: {"capital": capital}} for country, capital in CITIES.items()]
    if IS_OLD:
        dataset = client.datasets.create_dataset(
            request={"project": "demo", "name": "capitals"}
        ).object.result.inserted_id
        client.datasets.add_datapoints(
            dataset_id=dataset, request_body={"project": "demo", "data": RECORDS, "mapping": mapping}
        )
    else:
        dataset = client.datasets.create(honeyhive.models.CreateDatasetRequest(name="capitals")).result.insertedId
        client.datasets.add_datapoints(
            dataset, honeyhive.models.AddDatapointsToDatasetRequest(data=RECORDS, mapping=mapping)
        )
    base, new = experiment("inline", dataset=inline), experiment("stored", shouts=True, dataset_id=dataset)
    if IS_OLD:
        found = client.experiments.get_experiment_comparison(run_id_1=new, run_id_2=base, project_id="demo")
        return [each.metric_name for each in found.experiment_comparison_response.metrics if each.degraded_count]
    return honeyhive.experiments.compare_runs(client, new, base).list_degraded_metrics()


def tracing():
    options = {"project": "demo"} if IS_OLD else {}
    tracer = honeyhive.HoneyHiveTracer.init(api_key=KEY, server_url=URL, session_name="chat", source="prod", **options)

    @honeyhive.trace(event_type="model")
    def ask(question):
        honeyhive.enrich_span(
            metrics={"grounded": True}, feedback={"ground_truth": {"answer": "Lima"}}, metadata={"plan": "gold"}
        )
        return "Lima"

    honeyhive.trace(event_type="chain")(lambda question: ask(question))("Capital of Peru?")
    (honeyhive if IS_OLD else tracer).enrich_session(feedback={"liked": True})
    honeyhive.HoneyHiveTracer.flush() if IS_OLD else tracer.force_flush()
    return tracer.session_id


# Not printed, as the SDK's threads write to the same stream.
Path("saw.json").write_text(json.dumps(globals()[JOB]()))
