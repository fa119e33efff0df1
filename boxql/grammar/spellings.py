"""Rewrites every spelling of the hint, in place, to one form: a block in a group, which names its confidence."""

from lark import Token

from boxql.grammar.context import outer_variables
from boxql.grammar.hint import CONFIDENCE, Hint, options
from boxql.grammar.negation import after_negations, is_negation, mark_negations, negations
from boxql.grammar.scope import aggregates, aliases, binds, certain, columns, mentions
from boxql.grammar.tree import (
    Node,
    Tree,
    body,
    child,
    children,
    find,
    group,
    has_keyword,
    invalid,
    iri,
    make,
    paths,
    position,
    quote,
    remove,
    tokens,
    word,
)

NAMESPACE = "urn:boxql:"
_OPTIONS = {"top": "NUMBER", "min": "NUMBER", "per": "VAR", "confidence": "VAR", "evidence": "VAR"}


def normalise(tree: Tree) -> None:
    for rewrite in (_services_to_blocks, _selects_to_blocks, mark_negations, _name_confidences, _place_in_groups):
        rewrite(tree)


def is_hint_service(tree: Tree) -> bool:
    return tree.data == "service" and str(iri(tree)) == f"<{NAMESPACE}approx>"


def has_hint(tree: Tree) -> bool:
    """Whether there is a hint for this endpoint. The SERVICE spelling inside another SERVICE is that one's."""
    return any(path[-1].data == "hint" or _is_ours(path) for path in paths(tree, "hint", "service"))


def can_hint(query: Tree) -> bool:
    """Whether it is a SELECT that does not aggregate, has no hint, and does not bind its own ?confidence."""
    is_plain_select = child(query, "select") and not has_hint(query) and not find(query, "aggregate", "group_by")
    patterns = [*children(query, "where", "values"), *map(body, find(query, "exists", "minus"))]
    return bool(is_plain_select) and CONFIDENCE not in binds(*patterns) | aliases(query)


def hint_select(query: Tree) -> None:
    """Turns a SELECT into SELECT APPROX."""
    (select,) = children(query, "select")
    select.children.insert(1, make("hint", word("APPROX", "APPROX", select)))


def _is_ours(path: tuple[Tree, ...]) -> bool:
    return all(is_hint_service(step) for step in path if step.data == "service")


def _services_to_blocks(tree: Tree) -> None:
    for path in [path for path in paths(tree, "service") if _is_ours(path)]:
        service = path[-1]
        hint = make("hint", word("APPROX", "APPROX", service), *_take_options(body(service)))
        service.data, service.children = "block", [hint, body(service)]


def _take_options(pattern: Tree) -> list[Tree]:
    """Clients rewrite `[] <top> 1 ; <min> 0` in many ways, so any triples with such predicates are options."""
    taken = []
    for element in children(pattern, "group", "triples"):
        if element.data == "group":
            taken += _take_options(element)
        elif any(_option_name(setting) is not None for setting in find(element, "property")):
            taken += map(_option, find(element, "property"))
            remove(pattern, element)
    return taken


def _option_name(setting: Tree) -> str | None:
    verb = setting.children[0]
    is_option = isinstance(verb, Token) and verb.value.startswith(f"<{NAMESPACE}")
    return verb.value[len(NAMESPACE) + 1 : -1] if is_option and isinstance(verb, Token) else None


def _option(setting: Tree) -> Tree:
    name, (_, given, *more) = _option_name(setting), setting.children
    if name not in _OPTIONS:
        raise invalid(
            setting, f"{quote(setting.children[0])} is no option; after {NAMESPACE} come {', '.join(_OPTIONS)}"
        )
    value = next(tokens(given))
    if value.type == "STRING":
        value = word("NUMBER", value.strip("\"'"), value)
    if more or value.type != _OPTIONS[name]:
        raise invalid(given, f"<{NAMESPACE}{name}> needs one {'variable' if _OPTIONS[name] == 'VAR' else 'number'}")
    return make("option", word(name.upper(), name.upper(), setting), value)


def _selects_to_blocks(tree: Tree) -> None:
    for *_, form, select in paths(tree, "select"):
        if not (hint := child(select, "hint")):
            continue
        if aggregates(form):
            reason = "SELECT APPROX cannot aggregate. Write a block: SELECT (SUM(?confidence) AS ?n) { APPROX { ... } }"
            raise invalid(hint, reason)
        added = Hint.of(select).added
        del select.children[position(select, hint)]
        if not has_keyword(select, "STAR"):
            select.children += [word("VAR", name, hint) for name in added if name not in columns(form)]
        (where,) = children(form, "where")
        where.children[-1] = make("block", hint, body(where))


def _name_confidences(tree: Tree) -> None:
    for block in find(tree, "block"):
        if "CONFIDENCE" not in options(block):
            option = make("option", word("CONFIDENCE", "CONFIDENCE", block), word("VAR", CONFIDENCE, block))
            children(block)[0].children.append(option)


def _place_in_groups(tree: Tree) -> None:
    """A filter of the block that sees variables from outside it, as in EXISTS, moves out to where it can be applied."""
    for *above, parent, block in paths(tree, "block"):
        home, path = parent, (*above, parent)
        if parent.data != "group":
            home = parent.children[position(parent, block)] = group([block])
            path += (home,)
        for element in reversed([*after_negations(block)] if negations(block) else []):
            remove(body(block), element)
            home.children.insert(position(home, block) + 1, element)
        sees_out = parent.data == "optional" or any(step.data == "exists" for step in path)
        if not sees_out or body(block).data != "group":
            continue
        outer = outer_variables(path)
        beside = binds(*(element for element in children(home) if element is not block))
        beside -= outer_variables(path, certain)
        moved: list[Node] = []
        for condition in children(body(block), "filter"):
            free = mentions(condition) - certain(block)
            if free & outer and not free & beside:
                if is_negation(condition):
                    name = min(free & outer)
                    raise invalid(condition, f"this predicted negation needs {name} to be bound inside its own block")
                remove(body(block), condition)
                moved.append(condition)
        home.children[-1:-1] = moved
