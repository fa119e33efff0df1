"""What a text model reads of an entity: for each graph, one short passage of its names and its prose."""

from collections import defaultdict
from collections.abc import Iterable

import regex
from pyoxigraph import Literal, NamedNode, Quad

from boxql.model.tokens import XSD
from boxql.model.vocabulary import GraphName, Vocabulary

# In characters. Encoding takes time by the length, and a definition says most in its first sentences.
LONGEST_NAMES, LONGEST_PASSAGE = 150, 400
STRING = NamedNode(XSD + "string")
_LETTERS = regex.compile(r"\p{L}")


def passages(quads: Iterable[Quad], vocabulary: Vocabulary) -> dict[GraphName, str]:
    """Of one subject. One language is enough for a multilingual model, and most others know only English."""
    by_graph: dict[GraphName, list[tuple[bool, str, str]]] = defaultdict(list)
    for quad in quads:
        is_text = isinstance(value := quad.object, Literal) and (value.language or value.datatype == STRING)
        if isinstance(value, Literal) and is_text and quad.predicate not in vocabulary.categories.ids:
            text = " ".join(value.value[:LONGEST_PASSAGE].split())
            if _LETTERS.search(text) and not text.startswith(("http://", "https://")):
                language = (value.language or "").partition("-")[0]
                by_graph[quad.graph_name].append((quad.predicate in vocabulary.names.ids, language, text))
    return {graph: _passage(literals) for graph, literals in by_graph.items()}


def _passage(literals: list[tuple[bool, str, str]]) -> str:
    chosen = min(
        {language for _, language, _ in literals}, key=lambda language: (language != "en", not language, language)
    )
    kept = {(is_name, text) for is_name, language, text in literals if language in (chosen, "")}
    names = sorted((text for is_name, text in kept if is_name), key=lambda text: (len(text), text))
    prose = sorted((text for is_name, text in kept if not is_name), key=lambda text: (-len(text), text))
    return ": ".join(filter(None, ("; ".join(names)[:LONGEST_NAMES], " ".join(prose))))[:LONGEST_PASSAGE]
