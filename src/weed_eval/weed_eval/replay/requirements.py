"""Conditions on a result, such as `miou>=0.8`."""

import operator
import re
from collections.abc import Mapping
from typing import Any

from weed_core.config import flatten
from weed_core.errors import InputError

_OPERATORS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}


class Requirement:
    def __init__(self, text: str) -> None:
        found = re.fullmatch(r"\s*([^<>=]+?)\s*(>=|<=|==|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", text)
        if not found:
            raise InputError(
                f"--require {text}: write a key of result.json, a comparison and a number, as in 'miou>=0.8'."
            )
        self.text, self._key, self._holds, self._bound = text, found[1], _OPERATORS[found[2]], float(found[3])

    def failure(self, result: Mapping[str, Any]) -> str | None:
        """A figure that could not be measured fails."""
        value = flatten(result).get(self._key)
        if not isinstance(value, int | float):
            return f"{self.text} fails, because the result has no number {self._key}."
        return None if self._holds(value, self._bound) else f"{self.text} fails: it is {value:g}."
