"""The list of the sources of evidence. A feature is known by the name of its source here, and its own."""

from boxql.embed.evidence.box_fit import BoxFit
from boxql.embed.evidence.constant_rules import Peers
from boxql.embed.evidence.literals import Mentions, SpellingPeers, WordPeers
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.path_rules import PathRules
from boxql.embed.evidence.source import Source
from boxql.embed.evidence.usage import Usage

FROM_LINKS: dict[str, type[Source]] = {"boxes": BoxFit, "paths": PathRules, "peers": Peers, "usage": Usage}
FROM_TEXT: dict[str, type[Source]] = {"mentions": Mentions, "word_peers": WordPeers, "spelling_peers": SpellingPeers}


def all_sources(material: Material) -> dict[str, Source]:
    return {name: source(material) for name, source in _listed(bool(material.text)).items()}


def feature_names(text: bool) -> list[str]:
    """A saved model lists them, so a change here or to a source's features makes the server train anew."""
    return [f"{name}.{feature}" for name, source in _listed(text).items() for feature in source.features]


def _listed(text: bool) -> dict[str, type[Source]]:
    return FROM_LINKS | FROM_TEXT if text else FROM_LINKS
