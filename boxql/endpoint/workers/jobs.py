"""What the front asks of its workers, and what they answer. Plain values, so that the front imports no parser."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from boxql.answer.lists.listing import Listing
from boxql.answer.query import Query
from boxql.store.following import Plan

# Relative IRIs resolve against this, so that they mean the same by whatever name a server is reached.
BASE = "http://localhost/"


class Ask(NamedTuple):
    """A query, and all else in its request that decides the result. `store` is the newest version that is known."""

    query: Query
    explain: bool
    solutions_type: str | None
    graph_type: str | None
    store: str


class AskList(NamedTuple):
    listing: Listing
    media_type: str


class Weigh(NamedTuple):
    """Asks for the evidence on one fact. Its terms are in N-Triples syntax."""

    terms: tuple[str, ...]


class Dump(NamedTuple):
    """A read of the Graph Store Protocol. The graph is an IRI, `default`, or None for the whole store."""

    graph: str | None
    media_type: str
    head_only: bool


class Read(NamedTuple):
    """Has a reader call a module's function with the folder, the newest snapshot and the arguments."""

    function: Callable[..., object]
    arguments: tuple[Any, ...] = ()


class Result(NamedTuple):
    """The first message of a reader's answer. Unless it is `whole`, the rest of the body follows as bytes.

    `seconds` is the processor time that the reader has spent since its last result.
    """

    media_type: str
    store: str
    model: str | None = None
    notices: tuple[str, ...] = ()
    cacheable: bool = False
    body: bytes = b""
    whole: bool = True
    seconds: float = 0.0
    trace: str | None = None


class Relayed(NamedTuple):
    """A query of the command line, with that command's settings. The answer is a `Whole`, or the explanation."""

    query: Query
    explain: bool
    union_default_graph: bool
    fallback: bool


class Whole(NamedTuple):
    """Results as JSON, or a graph as N-Triples, and the variables that hold confidences."""

    document: bytes
    is_graph: bool
    notices: tuple[str, ...]
    confidences: frozenset[str]


def queued(asks: Iterable[Ask], latest: float) -> tuple[Any, ...]:
    """Jobs that are sent while the worker may have another. After `latest`, by `time.monotonic`, none is begun.

    Bare tuples are pickled in a fraction of the time.
    """
    return b"queued", latest, [(tuple(ask.query), ask[1:]) for ask in asks]


def unqueued(sent: Any) -> tuple[list[Any], float]:
    """The jobs in any message to a worker, and the time after which none is begun."""
    match sent:
        case (b"queued", latest, asks):
            return [Ask(Query(*query), *rest) for query, rest in asks], latest
    return [sent], math.inf


def packed(last: object) -> tuple[Any, ...]:
    """A job's last message. A result is a bare tuple, in place of the pair that `unpacked` gives."""
    return tuple(last) if type(last) is Result else (False, last)


def is_packed(message: tuple[Any, ...]) -> bool:
    return len(message) > 2


def unpacked(message: tuple[Any, ...]) -> tuple[bool, Any]:
    """Whether more messages follow for this job, and a value or an error."""
    return (False, Result._make(message)) if is_packed(message) else message


class Late:
    """The class itself is the answer to a queued job that was not begun."""


class Allowance(NamedTuple):
    """From a worker: the job in hand has this long from now."""

    seconds: float


class Reroute(Exception):
    """The job needs the model, which this worker never loads."""


class Document(NamedTuple):
    """`generic` is as in `Source`."""

    syntax: str
    content: bytes
    generic: bool


class Upload(NamedTuple):
    """A PUT or POST of the Graph Store Protocol."""

    graph: str | None
    documents: tuple[Document, ...]
    replace: bool


class Drop(NamedTuple):
    graph: str


class Judge(NamedTuple):
    """A verdict on the facts of an N-Triples document: the IRI of its graph, or None to take verdicts back."""

    graph: str | None
    facts: bytes


# A query here is the text of an update.
Write = Query | Upload | Drop | Judge | Plan


class Written(NamedTuple):
    created: bool = False
    notices: tuple[str, ...] = ()
