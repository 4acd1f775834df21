"""Reading the YAML files that users write, with errors that name the file, key and remedy."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from piphen_ros.scene.errors import BadFile

MAX_BYTES = 256_000


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("write a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]


class Section(BaseModel):
    """A mapping in a user's file: immutable, finite, and strict about its keys."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, str_strip_whitespace=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:  # A key with nothing after it asks for the defaults.
            return {}
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                close = difflib.get_close_matches(str(key).lower(), keys, n=1)
                remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(keys)}"
                context = {"key": repr(key).strip("'"), "remedy": remedy}
                raise PydanticCustomError("unknown_key", "unknown key; {remedy}", context)
        return data

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and check a file.

        Raises:
            BadFile: If it is unreadable, too large or invalid.
        """
        try:
            with path.open("rb") as file:
                return cls.parse(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise BadFile(f"{path}: {error.strerror}; check the path") from error

    @classmethod
    def parse(cls, text: str | bytes, origin: str) -> Self:
        """Check YAML text. `origin` names it in errors."""
        if len(text) > MAX_BYTES:
            raise BadFile(f"{origin}: larger than {MAX_BYTES // 1000} kB; shorten it")
        try:
            return cls.model_validate(YAML(typ="safe", pure=True).load(text))
        except ValidationError as error:
            raise BadFile("\n".join(f"{origin}: {_explain(e)}" for e in error.errors())) from error
        except (YAMLError, ValueError, TypeError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            where = f"line {mark.line + 1}: " if mark else ""
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            remedy = "save it as UTF-8 YAML, indented with spaces, with each key once"
            raise BadFile(f"{origin}: {where}{problem}; {remedy}") from error


def _explain(error: ErrorDetails) -> str:
    parts = [*error["loc"], *filter(None, [error.get("ctx", {}).get("key")])]
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts if p != "[key]")
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        message = "missing; add it"
    elif error["type"] in {"model_type", "dict_type"}:
        message = "write `key: value` pairs here"
    elif error["type"] == "tuple_type":
        message = "write a list here, such as [a, b]"
    elif error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        message += f", not {error['input']!r:.60}"
    return f"{key.lstrip('.')}: {message}" if key else message
