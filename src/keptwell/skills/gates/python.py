"""What the Python in a step reads, binds and calls."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from keptwell.skills import procedure as ir
from keptwell.skills.lowering import placeholders, statements

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def expressions(step: ir.Step) -> dict[str, str]:
    """The step's Python expressions, by field."""
    fields = {name: getattr(step, name, None) for name in ("that", "when", "over", "until", "unless")}
    for group in ("inputs", "outputs"):
        fields |= {f"{group}.{name}": value for name, value in getattr(step, group, {}).items()}
    return {name: value for name, value in fields.items() if value}


def templates(step: ir.Step) -> dict[str, str]:
    """The step's text with placeholders, by field."""
    names = ("prompt", "message", "question", "summary")
    return {name: getattr(step, name) for name in names if hasattr(step, name)}


def inserted(step: ir.Step) -> set[str]:
    """The variables that its templates insert."""
    return {name for text in templates(step).values() for name in placeholders(text)}


def ends_run(step: ir.Step) -> bool:
    """A return, or a check that is there only to fail."""
    failing = isinstance(step, ir.CheckStep) and step.that.strip() == "False"
    return failing or isinstance(step, ir.ReturnStep)


def trees(step: ir.Step) -> dict[str, ast.Module | ast.Expression]:
    """The syntax of the step itself, not of the steps nested in it, by field."""
    if isinstance(step, ir.CodeStep):
        return {"code": ast.parse(statements(step.code))}
    return {field: ast.parse(text.strip(), mode="eval") for field, text in expressions(step).items()}


def nodes(step: ir.Step) -> list[ast.AST]:
    return [node for tree in trees(step).values() for node in ast.walk(tree)]


def reads(step: ir.Step) -> set[str]:
    """The variables, functions and modules that a step uses."""
    own = nodes(step)
    names = {node.id for node in own if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return names | {node.module or "" for node in own if isinstance(node, ast.ImportFrom)} | inserted(step)


def sets(step: ir.Step) -> set[str]:
    """Any value that a step uses may be changed by a call that stands alone, or by an assignment into it."""
    own = nodes(step)
    names = bound(own)
    calls = (node.value for node in own if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    stores = any(isinstance(n, ast.Subscript | ast.Attribute) and isinstance(n.ctx, ast.Store) for n in own)
    if stores or any(getattr(call.func, "id", "") != "print" for call in calls):
        names |= reads(step)
    return names | {getattr(step, each) for each in ("into", "item") if hasattr(step, each)}


def computed(step: ir.Step) -> set[str]:
    """The names in a step's expressions, unless an expression is only a name that is passed on."""
    own = list(trees(step).values())
    if isinstance(step, ir.ReturnStep | ir.BranchStep):
        own = [tree for tree in own if not isinstance(tree.body, ast.Name)]
    return {name for tree in own for name in free(tree)}


def host_calls(step: ir.Step, *names: str) -> Iterator[tuple[str, ast.expr | None]]:
    """Each call of one of these functions, with its first argument."""
    for node in nodes(step):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names:
            named = (each.value for each in node.keywords if each.arg in ("path", "argv", "glob"))
            yield node.func.id, node.args[0] if node.args else next(named, None)


def literal(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def as_template(node: ast.AST | None) -> str | None:
    """A string, a variable or an f-string of those, written as a template."""
    match node:
        case ast.Name(id=name) | ast.FormattedValue(value=ast.Name(id=name)):
            return f"{{{name}}}"
        case ast.JoinedStr(values=values):
            return "".join(as_template(value) or "{?}" for value in values)
    return literal(node)


def bound(nodes: Iterable[ast.AST]) -> set[str]:
    """Every name that these nodes bind, in any scope."""
    return {name for node in nodes if (name := _binding(node))}


def _binding(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.alias():
            return (node.asname or node.name).split(".")[0]
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def free(tree: ast.AST) -> set[str]:
    """The names that the tree reads and never binds, so earlier steps must have."""
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    updated = {n.target for n in ast.walk(tree) if isinstance(n, ast.AugAssign)}
    return read - bound(node for node in ast.walk(tree) if node not in updated)


def common(ways: Sequence[set[str] | None]) -> set[str] | None:
    """What all the ways that go on have in common; None if none goes on."""
    going_on = [way for way in ways if way is not None]
    return set.intersection(*going_on) if going_on else None


def surely_bound(*block: ast.AST) -> set[str] | None:
    """The names bound on every way through some statements; None if they always raise."""
    match block:
        case [ast.Raise()]:
            return None
        case [ast.Assign(targets=targets)]:
            return bound(node for target in targets for node in ast.walk(target))
        case [ast.AnnAssign(target=target, value=ast.expr())]:
            return bound(ast.walk(target))
        case [ast.Import(names=aliases) | ast.ImportFrom(names=aliases)]:
            return bound(aliases)
        case [ast.FunctionDef() | ast.ClassDef()]:
            return bound(block)
        case [ast.If(body=body, orelse=orelse)]:
            return common([surely_bound(*body), surely_bound(*orelse)])
        case [ast.With(body=body) | ast.Module(body=body)]:
            return surely_bound(*body)
        case [ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=last)]:
            ways = [[*body, *orelse], *(handler.body for handler in handlers)]
            return common([surely_bound(*way, *last) for way in ways])
        case [_]:
            return set()
    each = [surely_bound(statement) for statement in block]
    return None if None in each else {name for names in each for name in names or ()}
