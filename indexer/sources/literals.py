"""Lists and objects that a cell spells in JSON, in Python or as a PostgreSQL array."""

import ast
import json
import re
import warnings
from typing import Any

_ARRAY_PART = re.compile(r'"(?P<quoted>(?:[^"\\]++|\\.)*+)"|(?P<bare>[^{},"\s][^{},"]*+)|[{}"]', re.DOTALL)


def looks_literal(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "{}")


def literal(value: Any) -> Any:
    """The list or object that a cell spells, or else the cell. Items keep their written order."""
    if not isinstance(value, str) or not looks_literal(value):
        return value
    with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes in the data.
        for parse in json.loads, _python_literal, _postgres_array:
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


class _SetsAsLists(ast.NodeTransformer):
    """The order of a set changes from one process to the next."""

    def visit_Set(self, node: ast.Set) -> ast.List:
        return ast.List([self.visit(item) for item in node.elts], ast.Load())


def _python_literal(text: str) -> Any:
    tree = ast.parse(text, mode="eval")
    return ast.literal_eval(_SetsAsLists().visit(tree) if "{" in text else tree)


def _postgres_array(text: str) -> Any:
    if not text.startswith("{"):
        raise ValueError("is not an array")
    return json.loads(_ARRAY_PART.sub(_as_json, text))


def _as_json(part: re.Match[str]) -> str:
    if part["quoted"] is not None:
        return json.dumps(re.sub(r"\\(.)", r"\1", part["quoted"], flags=re.DOTALL))
    if part[0] == '"' or ": " in part[0]:
        raise ValueError("is a broken object, and no array")
    if part["bare"]:
        return "null" if part["bare"].strip() == "NULL" else json.dumps(part["bare"].strip())
    return "[" if part[0] == "{" else "]"
