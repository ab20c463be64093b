"""Give each field in the API's description the line that stands under it in the source.

Pydantic could do that when a class is made, but then every command would start a fifth of a second later.
"""

import ast
import inspect
from itertools import pairwise
from types import ModuleType
from typing import Any

from pydantic import BaseModel

REFERENCE = "#/components/schemas/{model}"


def taking(body: type[BaseModel]) -> dict[str, Any]:
    """Describes the body of a route that reads it by itself. `add_schemas` adds what this refers to."""
    return {
        "requestBody": {"content": {"application/json": {"schema": {"$ref": REFERENCE.format(model=body.__name__)}}}}
    }


def add_schemas(api: dict[str, Any], *bodies: type[BaseModel]) -> None:
    for body in bodies:
        schema = body.model_json_schema(ref_template=REFERENCE)
        api["components"]["schemas"] = schema.pop("$defs") | {body.__name__: schema} | api["components"]["schemas"]


def describe_fields(api: dict[str, Any], *modules: ModuleType) -> None:
    classes = {
        node.name: node
        for module in modules
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.ClassDef)
    }
    for name, schema in api["components"]["schemas"].items():
        lines = _lines_under_fields(name, classes)
        if name in ("FieldResult", "ClaimResult"):  # Their keys mean what a unit's do.
            lines = _lines_under_fields("Unit", classes) | lines
        for field, described in schema.get("properties", {}).items():
            if field in lines:
                described.setdefault("description", lines[field])


def _lines_under_fields(name: str, classes: dict[str, ast.ClassDef]) -> dict[str, str]:
    if name not in classes:
        return {}
    lines: dict[str, str] = {}
    for base in classes[name].bases:
        lines |= _lines_under_fields(ast.unparse(base).partition("[")[0], classes)
    for field, under in pairwise(classes[name].body):
        if isinstance(field, ast.AnnAssign) and isinstance(under, ast.Expr) and isinstance(under.value, ast.Constant):
            lines[ast.unparse(field.target)] = str(under.value.value)
    return lines
