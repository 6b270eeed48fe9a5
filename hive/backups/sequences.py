"""The last id that a table has given out."""

from django.db import connection
from django.db.models import Model


def last_id(model: type[Model]) -> int:
    if not (field := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [model._meta.db_table, field.column]
            )
        return int(cursor.fetchone()[0] or 0)


def set_last_id(model: type[Model], last: int) -> None:
    if not (last and (field := model._meta.auto_field)):
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, last])
        else:
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [model._meta.db_table, field.column, last]
            )
