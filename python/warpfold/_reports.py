"""What tune, explain and probe return. Each shows itself as the command's text."""

from typing import Any, NamedTuple


class Tuning(NamedTuple):
    winner: str  # as the option `schedule` takes it
    report: str

    def __repr__(self) -> str:
        return self.report


class Report(NamedTuple):
    text: str
    json: str

    def to_dict(self) -> dict[str, Any]:
        import json

        return dict(json.loads(self.json))

    def __repr__(self) -> str:
        return self.text
