import logging
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, TokenError

from hive_sdk import evaluator
from hive_sdk.texts import output_text, unfenced

DIALECT = None  # Or "postgres", "mysql", "sqlite", "bigquery", "snowflake", "tsql", "duckdb" and others.
ALLOW_CODE_BLOCK = True  # The SQL may be inside a Markdown code block.

# sqlglot also parses fragments and some prose, such as "hello world" and "Delete everything".
# So only these statements count, and only with one of the parts named beside them.
STATEMENTS = {
    exp.Select: ["expressions"],
    exp.SetOperation: ["expression"],
    exp.Insert: ["expression", "default"],
    exp.Update: ["expressions"],
    exp.Delete: ["this"],
    exp.Merge: ["whens"],
    exp.Create: ["this"],
    exp.Alter: ["actions"],
    exp.Drop: ["kind"],
    exp.TruncateTable: ["expressions"],
}
PASSED_OVER = (exp.Transaction, exp.Commit, exp.Rollback, exp.Semicolon)

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It would warn of every text that is not SQL.


def is_complete(statement: Any) -> bool:
    statement = statement.unnest()
    return any(
        isinstance(statement, kind) and any(map(statement.args.get, parts)) for kind, parts in STATEMENTS.items()
    )


@evaluator(returns="boolean")
def valid_sql(outputs: Any) -> bool | dict[str, Any]:
    """Whether the output parses as SQL statements. Nothing is run, so tables and columns are not checked."""
    text = unfenced(output_text(outputs)) if ALLOW_CODE_BLOCK else output_text(outputs)
    try:
        parsed = sqlglot.parse(text, read=DIALECT)
    except (ParseError, TokenError) as error:
        return {"score": False, "explanation": str(error).partition("\n")[0][:200]}
    statements = [statement for statement in parsed if statement and not isinstance(statement, PASSED_OVER)]
    # Only DuckDB lets a query start at FROM, but sqlglot reads "From Paris" as one in every dialect.
    starts_at_from = DIALECT != "duckdb" and text.lower().split()[:1] == ["from"]
    if not statements or starts_at_from or not all(map(is_complete, statements)):
        return {"score": False, "explanation": "This is not a complete SQL statement."}
    return True
