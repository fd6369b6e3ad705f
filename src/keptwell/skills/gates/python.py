"""What the Python in a step reads, binds and calls."""

import ast
from collections.abc import Iterator, Sequence

from keptwell.skills.ir import procedure
from keptwell.skills.ir.lowering import statements
from keptwell.skills.ir.procedure import Step

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def expressions(step: Step) -> dict[str, str]:
    """The step's Python expressions, by field."""
    fields = {name: getattr(step, name, None) for name in ("that", "when", "over", "until", "unless")}
    if isinstance(step, procedure.CallStep):
        fields |= {f"inputs.{name}": value for name, value in step.inputs.items()}
    if isinstance(step, procedure.ReturnStep):
        fields |= {f"outputs.{name}": value for name, value in step.outputs.items()}
    return {name: value for name, value in fields.items() if value}


def templates(step: Step) -> dict[str, str]:
    """The step's text with placeholders, by field."""
    names = ("prompt", "message", "question", "summary")
    return {name: getattr(step, name) for name in names if hasattr(step, name)}


def ends_run(step: Step) -> bool:
    """A return, or a check that is there only to fail."""
    failing = isinstance(step, procedure.CheckStep) and step.that.strip() == "False"
    return failing or isinstance(step, procedure.ReturnStep)


def parse_expression(text: str) -> ast.Expression:
    return ast.parse(text.strip(), mode="eval")


def parse_code(step: procedure.CodeStep) -> ast.Module:
    return ast.parse(statements(step.code))


def nodes(step: Step) -> Iterator[ast.AST]:
    """Every syntax node of the step itself, not of the steps nested in it."""
    if isinstance(step, procedure.CodeStep):
        yield from ast.walk(parse_code(step))
    for text in expressions(step).values():
        yield from ast.walk(parse_expression(text))


def host_calls(step: Step, *names: str) -> Iterator[tuple[str, ast.expr | None]]:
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


def bound(tree: ast.AST) -> set[str]:
    """Every name that is bound anywhere in the tree, in any scope."""
    return {name for node in ast.walk(tree) if (name := binding(node))}


def binding(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.alias():
            return (node.asname or node.name).split(".")[0]
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs():
            return node.name
        case ast.MatchStar():
            return node.name
    return None


def free(tree: ast.AST) -> set[str]:
    """The names that the tree reads and never binds, so earlier steps must have."""
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    updated = {n.target for n in ast.walk(tree) if isinstance(n, ast.AugAssign)}
    return read - {name for n in ast.walk(tree) if n not in updated and (name := binding(n))}


def surely_bound(block: Sequence[ast.stmt]) -> set[str] | None:
    """The names bound on every way through the block; None if it always raises."""
    names: set[str] = set()
    for statement in block:
        more = _surely_bound(statement)
        if more is None:
            return None
        names |= more
    return names


def common(ways: Sequence[set[str] | None]) -> set[str] | None:
    """What all the ways that go on have in common; None if none goes on."""
    going_on = [way for way in ways if way is not None]
    return set.intersection(*going_on) if going_on else None


def _surely_bound(statement: ast.stmt) -> set[str] | None:
    match statement:
        case ast.Raise():
            return None
        case ast.Assign(targets=targets):
            return {name for target in targets for name in bound(target)}
        case ast.AnnAssign(target=target, value=ast.expr()):
            return bound(target)
        case ast.Import() | ast.ImportFrom():
            return bound(statement)
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.If(body=body, orelse=orelse):
            return common([surely_bound(body), surely_bound(orelse)])
        case ast.With(body=body):
            return surely_bound(body)
        case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=last):
            ways = [[*body, *orelse], *(handler.body for handler in handlers)]
            return common([surely_bound([*way, *last]) for way in ways])
    return set()
