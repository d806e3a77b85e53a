"""Generate valid Python modules with varied syntax and untidy layout."""

NAMES = ["a", "b", "c", "f", "g"]
_ATOMS = [*NAMES, *NAMES, "1", "0x10", "'v'", '"v"', "'v' 'w'", "True", "f'{a}'"]
# In these templates, E is any expression and P is one that is safe next to an operator.
_EXPRESSIONS = [
    *("P + P", "P-P", "P * P", "P ** P", "-P", "P | P", "P < P", "P not in P", "not P"),
    *("P and P", "P or P", "P if P else P", "lambda: E", "(E).b", "a[E]", "b[P:P]"),
    *("f(E)", "g(E, E)", "f(E, k = E,)", "g(*P, k=E, j=E)", "a.f(E, **P)", "f(P for i in P)"),
    *("f(\n    E,  # first\n    # second\n    k=E,\n)", "g( E,\n   E )", "(P +\n  P)"),
    *("[E, E]", "[E, *P]", "(E, E)", "(E,)", "{P: E}", "{P, P}", "[P for i in P if P]"),
]
_SIMPLE_STATEMENTS = [
    *("x = E", "y = E  # note", "x += E", "z: int = E", "x, y = P, P", "assert P, P"),
    *("f(E)", "g(E, k=E)", "x = E ; y = E", "raise E", "\n# Why.\nz = E"),
]
# B is an indented block, and N is a new name.
_COMPOUND_STATEMENTS = [
    *("if E:\nB", "if E:  # note\nB\nelse:\nB", "if E:\nB\nelif E:\nB", "if E : x = E"),
    *("for i in P:\nB", "while E:\nB", "with f(E) as x:\nB", "try:\nB\nexcept a :\nB"),
    *("def N(p, q=E):\nB", "@g\ndef N(p, *rest, q=E, **options):\nB", "class N(a):\nB"),
]


def random_module(random):
    """Return the source of a module that the seeded `random` chooses."""
    indent = random.choice(["    ", "  ", "\t"])
    newline = random.choice(["\n", "\r\n"])
    definitions = []

    def expression(depth):
        if depth == 0 or random.random() < 0.25:
            return random.choice(_ATOMS)
        return fill(random.choice(_EXPRESSIONS), depth - 1)

    def block(depth):
        templates = _SIMPLE_STATEMENTS + _COMPOUND_STATEMENTS if depth else _SIMPLE_STATEMENTS
        count = random.randint(1, 3)
        return "\n".join(fill(random.choice(templates), 2, depth - 1) for _ in range(count))

    def fill(template, expression_depth, block_depth=0):
        text = ""
        for character in template:
            if character == "E":
                text += expression(expression_depth)
            elif character == "P":
                operand = expression(expression_depth)
                text += operand if operand in _ATOMS else f"({operand})"
            elif character == "B":
                lines = block(block_depth).split("\n")
                text += "\n".join(indent + line if line else "" for line in lines)
            elif character == "N":
                definitions.append(f"defined_{len(definitions)}")
                text += definitions[-1]
            else:
                text += character
        return text

    return f"{block(1)}\n{block(1)}\n".replace("\n", newline).encode()
