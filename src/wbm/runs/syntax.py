"""Python code as plain lists, without what cannot change a result.

Left out are comments, docstrings, annotations, imports, ``assert`` and ``require`` checks, and the
messages of exceptions. The lists are the same in every version of Python, as ``ast.dump`` is not.
"""

import ast
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

# A dotted name, and the import that binds it in the function at hand -> what stands for it.
Resolve = Callable[[list[str], ast.stmt | None], Any]
Scope = dict[str, ast.stmt | None]  # a function's own names, each with its import if it has one

IMPORTS = (ast.Import, ast.ImportFrom)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "ctx", "kind"}


def outline(node: Any, resolve: Resolve, scope: Scope) -> Any:
    """The lists for a node. Each name from outside ``scope`` is replaced by ``resolve``."""
    if isinstance(node, list):
        return [outline(item, resolve, scope) for item in node if not _is_inert(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    if names := dotted(node):
        is_local = names[0] in scope and scope[names[0]] is None
        return names if is_local else resolve(names, scope.get(names[0]))
    node, inner = _plain(node), scope | _own_names(node)

    def field(name: str, value: Any) -> Any:
        is_outside = isinstance(node, FUNCTIONS) and name != "body"  # as in `scale=scale`
        return name, outline(value, resolve, scope if is_outside else inner)

    given = sorted((k, v) for k, v in ast.iter_fields(node) if v is not None and v != [])
    return [type(node).__name__, *(field(k, v) for k, v in given if k not in IGNORED_FIELDS)]


def dotted(node: ast.AST) -> list[str]:
    """``["a", "b"]`` for ``a.b``, and nothing for any other kind of node."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def same_scope(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all below it, short of the inside of functions, classes and comprehensions."""
    yield node
    if not isinstance(node, FUNCTIONS + DEFINITIONS + COMPREHENSIONS):
        for child in ast.iter_child_nodes(node):
            yield from same_scope(child)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_inert(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("require"))):
            return True
    return isinstance(node, (ast.Pass, ast.Assert, *IMPORTS))


def _plain(node: ast.AST) -> ast.AST:
    match node:
        case ast.AnnAssign(target, _, value) if value:
            return ast.Assign([target], value)
        case ast.Raise(ast.Call(exception)):
            return ast.Raise(exception, None)
        case ast.JoinedStr(values):  # early releases of 3.12 add empty pieces
            return ast.JoinedStr([v for v in values if getattr(v, "value", None) != ""])
        case ast.ClassDef() if not _has_fields(node):
            node = copy(node)
            node.body = [s for s in node.body if not isinstance(s, ast.AnnAssign) or s.value]
    return node


def _has_fields(node: ast.ClassDef) -> bool:
    """Whether a bare annotation in this class declares an argument."""
    heading = " ".join(map(ast.unparse, node.decorator_list + node.bases))
    return "dataclass" in heading or "NamedTuple" in heading


def _own_names(node: ast.AST) -> Scope:
    if isinstance(node, COMPREHENSIONS):
        targets = (name for loop in node.generators for name in ast.walk(loop.target))
        sources = {n.id for n in ast.walk(node.generators[0].iter) if isinstance(n, ast.Name)}
        return {n.id: None for n in targets if isinstance(n, ast.Name) and n.id not in sources}
    if not isinstance(node, FUNCTIONS):
        return {}
    scope: Scope = {a.arg: None for a in ast.iter_child_nodes(node.args) if isinstance(a, ast.arg)}
    body = node.body if isinstance(node.body, list) else [node.body]
    shared: list[str] = []
    for inner in (inner for statement in body for inner in same_scope(statement)):
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            scope[inner.id] = None
        elif isinstance(inner, DEFINITIONS):
            scope[inner.name] = None
        elif isinstance(inner, IMPORTS):
            scope |= dict.fromkeys(map(bound_name, inner.names), inner)
        elif isinstance(inner, ast.Global):
            shared += inner.names
    return {name: origin for name, origin in scope.items() if name not in shared}
