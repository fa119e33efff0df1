"""The list of the sources of evidence. A feature is known by the name of its source here, and its own.

A new source goes in the table for what it needs. Retrieval, the ranker, the auditor and the wording then use it.
"""

from boxql.embed.evidence.box_fit import BoxFit
from boxql.embed.evidence.constant_rules import Peers
from boxql.embed.evidence.likeness import Likeness
from boxql.embed.evidence.literals import Mentions, SpellingPeers, WordPeers
from boxql.embed.evidence.long_paths import LongPaths
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.path_rules import PathRules
from boxql.embed.evidence.source import Source
from boxql.embed.evidence.surroundings import Surroundings
from boxql.embed.evidence.usage import Usage
from boxql.embed.text import Text

FROM_LINKS: dict[str, type[Source]] = {
    "boxes": BoxFit,
    "paths": PathRules,
    "peers": Peers,
    "usage": Usage,
    "surroundings": Surroundings,
    "long_paths": LongPaths,
}
FROM_TEXT: dict[str, type[Source]] = {"mentions": Mentions, "word_peers": WordPeers, "spelling_peers": SpellingPeers}
FROM_TEXT_MODEL: dict[str, type[Source]] = {"likeness": Likeness}
# These have learned from the stored facts as they are, and so the auditor does without them.
REMEMBERING = frozenset({"boxes", "long_paths"})


def all_sources(material: Material) -> dict[str, Source]:
    return {name: source(material) for name, source in _listed(*available(material.text)).items()}


def available(text: Text | None) -> tuple[bool, bool]:
    """Whether there is text, and whether a text model has read it."""
    return bool(text), bool(text and text.meanings)


def feature_names(text: bool, meanings: bool = False) -> list[str]:
    """A saved model lists them, so a change here or to a source's features makes the server train anew."""
    return [f"{name}.{feature}" for name, source in _listed(text, meanings).items() for feature in source.features]


def _listed(text: bool, meanings: bool) -> dict[str, type[Source]]:
    return FROM_LINKS | (FROM_TEXT if text else {}) | (FROM_TEXT_MODEL if meanings else {})
