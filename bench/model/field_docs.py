"""The docstring under each field of a record, read only when a schema or a page asks for it.

pydantic's `use_attribute_docstrings` reads them on import, which took a fifth of each command's start.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from pydantic import BaseModel


def field_docs(model: type[BaseModel]) -> dict[str, str | None]:
    """In the order of the fields. Of an inherited one, the class that declares it last speaks."""
    docs: dict[str, str | None] = {}
    for base in reversed(model.__mro__):
        if issubclass(base, BaseModel) and base is not BaseModel:
            docs |= dict.fromkeys(inspect.get_annotations(base))
            docs |= _by_class(base.__module__).get(base.__name__, {})
    return {name: docs[name] for name in model.model_fields}


@cache
def _by_class(module: str) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.ClassDef):
            for pair in pairwise(node.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found.setdefault(node.name, {})[name] = inspect.cleandoc(text)
    return found
