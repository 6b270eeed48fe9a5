from typing import Any

import msgspec
from django.db import models


class JSONTextField(models.Field):
    """JSON kept as text. `jsonb` refuses NUL and reorders keys, and both databases must give one result."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else msgspec.json.decode(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()
