"""Short names for terms, for people to read."""

from pyoxigraph import NamedNode

from boxql.model.schema.restrictions import restricted
from boxql.store.labels import Entity, Visible, labels_of
from boxql.store.names import distinction, prefixed, with_common
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE

LONGEST_LABEL = 60


def name(snapshot: Snapshot, visible: Visible, term: Entity, chosen: tuple[str, ...] = ()) -> str:
    """Its label in a visible graph, or else a prefixed name, or else the term in full. `chosen` is from --label."""
    if property_ := restricted(term):
        return f"{name(snapshot, visible, property_, chosen)} some"
    labels = labels_of(snapshot, chosen)
    if label := labels.best(term, visible=visible):
        quoted = f"“{label.text[:LONGEST_LABEL]}{'…' * (len(label.text) > LONGEST_LABEL)}”"
        others = labels.namesakes(term, label, visible)
        return f"{quoted} ({distinction(term, others)})" if others else quoted
    if term == TYPE:
        return "a"
    return prefixed(term, with_common(snapshot.prefixes)) if isinstance(term, NamedNode) else str(term)
