"""The agent's two tools. What they raise becomes the model's next observation."""

import ast
import operator

MILLIONS = {"France": 68, "Germany": 84, "Italy": 59, "Poland": 37, "Spain": 48}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def lookup(country):
    if country not in MILLIONS:
        raise ValueError(f"no such country; I know {', '.join(MILLIONS)}")
    return MILLIONS[country]


def calc(expression):
    """The model's text is parsed, and never run."""
    if len(expression) > 200:
        raise ValueError("the expression is too long")
    return _value(ast.parse(expression.strip(), mode="eval").body)


def _value(node):
    match node:
        case ast.Constant(number) if type(number) in (int, float):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(left), _value(right))
    raise ValueError("only numbers, brackets and + - * / are allowed")
