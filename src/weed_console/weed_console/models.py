"""The models that the operator can choose from, and the choice, which outlasts a restart."""

import contextlib
import json
from pathlib import Path

from weed_core.errors import InputError
from weed_core.files import write_json

CHOICE_FILE = "model.json"


class Models:
    """They are the robot file's own, and those in the folder `models`, where `weed adapt` can write."""

    def __init__(self, folder: Path, own: str) -> None:
        self._folder = folder / "models"
        self._choice = folder / CHOICE_FILE
        self._own = own
        self._folder.mkdir(exist_ok=True)

    def by_name(self) -> dict[str, str]:
        models = {Path(self._own).name: self._own} if self._own else {}
        files = [*self._folder.glob("*.onnx"), *self._folder.glob("*/model.onnx")]
        return models | {str(path.relative_to(self._folder)): str(path) for path in sorted(files)}

    def named(self, name: str) -> str:
        if (model := self.by_name().get(name)) is None:
            raise InputError(f"There is no model {name}.")
        return model

    def remember(self, model: str) -> None:
        write_json(self._choice, {"instead_of": self._own, "model": model})

    def remembered(self) -> str | None:
        """A robot file that names another model since then has the last word."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            choice = json.loads(self._choice.read_bytes())
            return str(choice["model"]) if choice["instead_of"] == self._own else None
        return None
