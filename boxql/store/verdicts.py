"""The two graphs that hold a curator's verdicts. A verdict is a triple in one of them."""

from pyoxigraph import NamedNode

ACCEPTED = NamedNode("urn:boxql:accepted")
# This graph wins if a fact is in both.
REJECTED = NamedNode("urn:boxql:rejected")
VERDICTS = frozenset({ACCEPTED, REJECTED})
