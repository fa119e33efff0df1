"""Prefixed names and relative IRIs to full IRIs."""

import re
from dataclasses import dataclass, field

from pyoxigraph import NamedNode, RdfFormat, parse

# No base changes an IRI that has a scheme and no segment that starts with a dot.
_RESOLVED = re.compile(r"<[a-zA-Z][a-zA-Z0-9+.-]*:(?!\.)(?!.*/\.).*")


@dataclass
class Names:
    """What the prologue has declared so far. Both methods raise ValueError for what is no valid IRI."""

    base: str | None = None
    prefixes: dict[str, str] = field(default_factory=dict)

    def resolve(self, reference: str) -> str:
        """The IRI that `<reference>` stands for."""
        if "\\" not in reference and (self.base is None or _RESOLVED.fullmatch(reference)):
            return NamedNode(reference[1:-1]).value
        try:
            (quad,) = parse(f"{reference} a {reference} .", RdfFormat.TURTLE, base_iri=self.base)
        except SyntaxError as error:
            raise ValueError(error.msg.partition(": ")[2]) from None
        return str(quad.subject)[1:-1]

    def expand(self, name: str) -> str:
        """The IRI that `prefix:local` stands for."""
        prefix, _, local = name.partition(":")
        if prefix not in self.prefixes:
            raise ValueError(f"the prefix {prefix}: is not declared")
        return NamedNode(self.prefixes[prefix] + local.replace("\\", "")).value
