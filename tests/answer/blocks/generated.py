"""Small random graphs over the films' terms, and random queries with blocks to ask them."""

import re

ENTITIES = [":film1", ":film2", ":film7", ":person0", ":person1", ":person20", ":London", ":Thriller"]
PREDICATES = [":director", ":knows", ":actor"]
VARIABLES = ["?a", "?b", "?c", "?d"]
_HINT = re.compile(r"«(\d+)»")


def graph(rng):
    """Triples with blank nodes, and with predicates that have both entities and literals for objects."""
    nodes = [*ENTITIES, "_:x"]
    links = [f"{rng.choice(nodes)} {rng.choice(PREDICATES)} {rng.choice(nodes)} ." for _ in range(24)]
    literals = [f"{rng.choice(nodes)} {rng.choice([':age', ':age', ':knows'])} {rng.randint(1, 3)} ." for _ in range(9)]
    return " ".join(links + literals)


def hinted(template, options):
    """Each block gets a confidence variable of its own: ?k0, ?k1 and so on."""
    return _HINT.sub(lambda mark: f"APPROX {options} CONFIDENCE ?k{mark[1]}", template)


def unhinted(template):
    return _HINT.sub("", template)


class Queries:
    """Makes templates with a mark before each block. Without `everything`, there are only joins, UNION and FILTER."""

    def __init__(self, rng, *, everything):
        self.rng, self.everything = rng, everything
        self.blocks = self.names = 0

    def select(self, dataset):
        self.blocks, where = 0, ""
        while not self.blocks:
            where = self.group(3, "outside")
        heads = ["*", self.some(), f"DISTINCT {self.some()}"] if self.everything else ["*"]
        if self.everything and self.rng.random() < 0.15:
            return f"SELECT ?a (COUNT(*) AS ?n) {dataset} {where} GROUP BY ?a"
        trailing = self.values() if self.rng.random() < 0.1 else ""
        return f"SELECT {self.rng.choice(heads)} {dataset} {where} {trailing}"

    def group(self, depth, place):
        """`place` is outside a block, among its predicted patterns, or in a part of it that stays exact."""
        return f"{{ {' '.join(self.element(depth - 1, place) for _ in range(self.rng.randint(1, 3)))} }}"

    def element(self, depth, place):
        aside = "outside" if place == "outside" else "exact"
        kinds = [lambda: self.triple(place)] * 5 + [self.filter, self.values]
        if depth:
            kinds += [
                lambda: self.group(depth, place),
                lambda: f"{self.group(depth, place)} UNION {self.group(depth, place)}",
            ]
        if place == "outside":
            kinds += [lambda: self.block(depth)] * 3
        if self.everything:
            kinds.append(self.bind)
        if self.everything and depth:
            wrappers = [
                "OPTIONAL {}",
                "OPTIONAL {}",
                "MINUS {}",
                "FILTER EXISTS {}",
                "FILTER NOT EXISTS {}",
                "GRAPH :other {}",
                "GRAPH ?g {}",
            ]
            wrappers.append(f"{{{{ SELECT {self.some()} {{}} }}}}")
            kinds += [lambda wrapper=wrapper: wrapper.format(self.group(depth, aside)) for wrapper in wrappers]
        return self.rng.choice(kinds)()

    def block(self, depth):
        self.blocks += 1
        return f"«{self.blocks - 1}» {self.group(max(1, depth), 'predicted')}"

    def triple(self, place):
        one, other = self.rng.choices(PREDICATES, k=2)
        verb = self.rng.choice([one] * 8 + [f"^{one}", f"{one}/{other}", f"{one}+", ":age"])
        return f"{self.node()} {verb} {self.node()} ."

    def node(self):
        return self.rng.choice([*VARIABLES * 3, "[]", *self.rng.sample(ENTITIES, 3)])

    def filter(self):
        one, other = self.rng.sample(VARIABLES, 2)
        tests = [f"{one} != {other}", f"{one} != {self.rng.choice(ENTITIES)}", f"isIRI({one})", f"!BOUND({one})"]
        tests += [f"{one} = {self.rng.choice(ENTITIES)}", f"{one} IN ({', '.join(self.rng.sample(ENTITIES, 4))})"]
        chosen = self.rng.sample(tests, self.rng.choice([1, 1, 2]))
        return f"FILTER({self.rng.choice([' && ', ' || ']).join(chosen)})"

    def values(self):
        return f"VALUES {self.rng.choice(VARIABLES)} {{ {' '.join(self.rng.sample([*ENTITIES, 'UNDEF'], 3))} }}"

    def bind(self):
        self.names += 1
        name = f"?v{self.names}"
        return f"BIND({self.rng.choice(VARIABLES + ENTITIES[:2])} AS {name}) " + self.rng.choice(
            ["", f"FILTER({name} != :film1)", f"{name} :knows ?d ."]
        )

    def some(self):
        return " ".join(self.rng.sample(VARIABLES, self.rng.randint(1, 3)))
