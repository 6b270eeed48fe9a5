class HiveError(Exception):
    """Hive refused, or could not be asked. `code` is the API's, such as "not_found", if it gave one."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Unreachable(HiveError):
    """Trying again later may help."""


class UnsentResults(HiveError):
    """Results could not be delivered, and are kept on disk."""
