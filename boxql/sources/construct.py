"""`--construct`: the endpoint is asked for the query's solutions, which can be counted and paged, as triples cannot.

The template is filled in here.
"""

from itertools import count
from typing import Any

from pyoxigraph import BlankNode, NamedNode, QueryTriples, Store, Triple

from boxql.errors import InvalidInput
from boxql.grammar.parser import parse_query
from boxql.grammar.scope import binds
from boxql.grammar.spellings import has_hint
from boxql.grammar.tree import body, child, children, tokens, write
from boxql.sources.solutions import Row, Selection

# With a column's number, it stands for a variable of the template.
_COLUMN = "urn:boxql:column:"


class Construct:
    def __init__(self, text: str) -> None:
        try:
            query = parse_query(text).tree
        except InvalidInput as error:
            raise InvalidInput(f"--construct: {error}") from None
        if not (form := child(query, "construct")):
            raise InvalidInput("--construct takes a CONSTRUCT query.")
        if has_hint(query):
            raise InvalidInput("--construct cannot have APPROX: its guesses would be stored as facts.")
        _, _, dataset, where, *modifiers = children(query)
        template = child(form, "template") or body(where)
        places = [token for token in tokens(template) if token.type == "VAR"]
        variables = list(dict.fromkeys(token.value for token in places))
        columns = {id(token): f"<{_COLUMN}{variables.index(token.value)}>" for token in places}
        self._triples = _parse_template(write(template, replacing=columns))
        self._solutions = count()
        # Each solution makes blank nodes of its own, also if it differs only in what the template does not use.
        if any("_:" in str(triple) for triple in self._triples) and not child(query, "group_by"):
            variables += sorted(binds(where) - set(variables))
        names = " ".join(variables or ["?none"])
        pattern = f"{{ SELECT {names} {write(where, *modifiers)} }}" if modifiers else write(body(where))
        distinct = f"{{ SELECT DISTINCT {names} WHERE {{ {pattern} }} }}"
        self.selection = Selection(tuple(names.split()), distinct, write(dataset))

    def triples(self, row: Row) -> str:
        """N-Triples for one solution."""
        solution = next(self._solutions)
        return "".join(f"{line} .\n" for triple in self._triples if (line := _filled(triple, row, solution)))


def _parse_template(template: str) -> list[Triple]:
    try:
        triples = Store().query(f"CONSTRUCT {template} WHERE {{ }}")
    except SyntaxError:
        raise InvalidInput("--construct: its template must be triples alone, with no path or filter.") from None
    assert isinstance(triples, QueryTriples)
    return list(triples)


def _filled(triple: Triple, row: Row, solution: int) -> str:
    """Empty if a variable is unbound or the result is not RDF: CONSTRUCT leaves such a triple out."""

    def term(part: Any) -> str:
        match part:
            case NamedNode(value) if value.startswith(_COLUMN):
                return row[int(value.removeprefix(_COLUMN))]
            case BlankNode(label):
                return f"_:t{label}_{solution}"
            case Triple():
                return (inner := _filled(part, row, solution)) and f"<<( {inner} )>>"
        return str(part)

    subject, predicate, value = map(term, triple)
    valid = subject and value and not subject.startswith(('"', "<<")) and predicate[:1] == "<" != predicate[1:2]
    return f"{subject} {predicate} {value}" if valid else ""
