"""Turn what a cell sent into notebook outputs. Only text and PNG reach the marker's browser."""

import re
from dataclasses import dataclass, field
from typing import Any

_MOST_OUTPUTS = 30
_PNG = re.compile(r"iVBORw0KGgo[A-Za-z0-9+/=\n]{0,2000000}")


@dataclass
class CellRun:
    outputs: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""  # such as "raised NameError: ..." or "ran past the time limit of 20 s"
    statement: int = -1  # the last one that began
    bound: dict[str, int] = field(default_factory=dict)  # by answer: the last statement to set it
    blocked: str = ""  # how the first statement ended that only the student's machine can run
    stopped: str = ""  # how the first statement ended that passed a limit, or crashed

    def take(self, message: dict[str, Any]) -> None:
        text = str(message.get("text", ""))
        match str(message.get("kind")):
            case "statement" if type(message.get("number")) is int:
                self.statement = max(message["number"], 0)
            case "bound":
                self.bound[str(message.get("name"))] = self.statement
            case "blocked":
                how = self.error if message.get("failed") else "uses a command that is not run"
                self.blocked = self.blocked or how
                self.error = self.error and self.blocked  # later ones only follow from it
            case "text" if self.outputs and self.outputs[-1]["output_type"] == "stream":
                self.outputs[-1]["text"] += text
            case "text":
                self._add(output_type="stream", name="stdout", text=text)
            case "display":
                png = str(message.get("png"))
                data = {"text/plain": text} | ({"image/png": png} if _PNG.fullmatch(png) else {})
                self._add(output_type="display_data", data=data, metadata={})
            case "error":
                name = str(message.get("name"))[:100]
                self.fail(name, text[:500], f"raised {name}: {text[:500]}".removesuffix(": "))

    def fail(self, name: str, text: str, error: str) -> None:
        self.error = error
        self._add(output_type="error", ename=name, evalue=text, traceback=[f"{name}: {text}"])

    def _add(self, **output: Any) -> None:
        if len(self.outputs) < _MOST_OUTPUTS:
            self.outputs.append(output)
