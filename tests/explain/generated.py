"""Random stratified programs, as trees of tuples that the independent checker can read."""

from hypothesis import strategies as st

ARITY = {"a": 1, "e": 2, "p": 1, "q": 2, "r": 1, "s": 2}
STRATA = [["a", "e"], ["p", "q"], ["r", "s"]]
VALUES = range(3)
COMPARISONS = ["<", "<=", "=", "!=", ">", ">="]


def law(random):
    """(head relation, head terms, literals). A term is a number, a variable or `_`."""
    level = random.choice([1, 2])
    lower = [name for names in STRATA[:level] for name in names]
    bound, fresh = [], iter(f"v{i}" for i in range(100))

    def known():
        return random.choice([*bound, *bound, *VALUES])

    def atom(names, binds=False, including=None):
        name, args = random.choice(names), []
        for _ in range(ARITY[name]):
            choice = random.choice(["new", "new", "known", "known", "blank"])
            if choice == "new" and binds:
                bound.append(next(fresh))
            args.append(
                "_" if choice == "blank" else bound[-1] if choice == "new" and binds else known()
            )
        if including:
            args[random.randrange(len(args))] = including
        return name, tuple(args)

    def literal(kind):
        if kind == "atom":
            return "atom", *atom(lower + STRATA[level] * 2, binds=True)
        if kind == "not":
            return "not", *atom(lower)
        if kind == "held":
            return "held", *atom(STRATA[0], binds=True), random.choice([1, 3])
        if kind == "from":
            return "from", *atom(STRATA[0], binds=True), random.choice(["sensor", "model"])
        if kind == "compare":
            return "compare", random.choice(COMPARISONS), known(), known()
        own = next(fresh)
        if kind == "aggregate":
            fold = random.choice(["count", "sum", "min", "max"])
            sign = random.choice(COMPARISONS)
            return "aggregate", *atom(lower, including=own), fold, own, sign, known()
        if kind == "let":
            made = "let", own, known(), known()
        else:
            made = "or", [("atom", *atom(lower + STRATA[level], including=own)) for _ in range(2)]
        bound.append(own)
        return made

    kinds = ["atom", "atom", "not", "held", "from", "compare", "aggregate", "let", "or"]
    body = [literal(kind) for kind in ["atom", *random.choices(kinds, k=random.randrange(3))]]
    head = random.choice(STRATA[level])
    return head, tuple(known() for _ in range(ARITY[head])), body


CLOSURE = [
    ("q", ("x", "y"), [("atom", "e", ("x", "y"))]),
    ("q", ("x", "z"), [("atom", "q", ("x", "y")), ("atom", "q", ("y", "z"))]),
]


def program(random):
    return [law(random) for _ in range(random.randint(3, 8))] + random.choice([[], CLOSURE])


def history(random):
    """For each step: seconds since the last, the source, what it asserts and what it retracts."""

    def facts(most):
        names = random.choices("aaeeeeepr", k=random.randint(0, most))
        return [(name, tuple(random.choices(VALUES, k=ARITY[name]))) for name in names]

    sources = random.choices(["sensor", "sensor", "model:Guess"], k=random.randint(2, 4))
    return [(random.randint(0, 2), source, facts(5), facts(2)) for source in sources]


# Drawn choice by choice, most programs would be too simple for any law to hold.
programs = st.randoms(use_true_random=True).map(program)
histories = st.randoms(use_true_random=True).map(history)


def term(name, args):
    return f"{name}({', '.join(map(str, args))})"


def spell(literal):
    match literal:
        case ("atom", name, args):
            return term(name, args)
        case ("not", name, args):
            return f"not {term(name, args)}"
        case ("held", name, args, seconds):
            return f"held {seconds}s {term(name, args)}"
        case ("from", name, args, kind):
            return f"{term(name, args)} from {kind}"
        case ("compare", sign, left, right):
            return f"{left} {sign} {right}"
        case ("aggregate", name, args, fold, own, sign, right):
            return f"{fold}({own} | {term(name, args)}) {sign} {right}"
        case ("let", own, left, right):
            return f"{own} = ({left} + {right}) % {len(VALUES)}"
        case ("or", sides):
            return f"({' or '.join(map(spell, sides))})"


def source(program):
    lines = ["agent Generated {", "commit blind"]
    for name, arity in ARITY.items():
        lines.append(f"belief {term(name, [f'c{i}: Int' for i in range(arity)])}")
    for i, (head, args, body) in enumerate(program):
        lines.append(f"law l{i} = {' and '.join(map(spell, body))} => {term(head, args)}")
    return "\n".join([*lines, "}"])
