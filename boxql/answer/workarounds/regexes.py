"""REGEX and REPLACE as XPath defines them."""

import re
from functools import lru_cache

from pyoxigraph import Literal, NamedNode, RdfFormat, Store, parse
lazy import regex

from boxql.answer.dataset import Functions, Term
from boxql.answer.workarounds.rewriting import Rewriting, become, build
from boxql.errors import InvalidInput
from boxql.grammar.tree import Tree, children, leaves, word, write

_STRING = NamedNode("http://www.w3.org/2001/XMLSchema#string")
_NO_FLAGS = Literal("")
_IN_PYTHON = {"REGEX": NamedNode("urn:boxql:regex"), "REPLACE": NamedNode("urn:boxql:replace")}
_NAME_START, _NAME = r"\p{L}\p{Nl}_:", r"\p{L}\p{Nl}\p{M}\p{Nd}_:.·\-"
# XML's name characters, and two escapes that XPath lacks and that Rust reads as the ends of a word.
_ESCAPES = {r"\i": f"[{_NAME_START}]", r"\I": f"[^{_NAME_START}]", r"\c": f"[{_NAME}]", r"\C": f"[^{_NAME}]"}
_ESCAPES |= {r"\<": "<", r"\>": ">"}
_PATTERN_PARTS = re.compile(r"\\.|(?<!-)-\[|.", re.DOTALL)
_REPLACEMENT_PARTS = re.compile(r"\\([\\$])|\$([0-9]+)|\$\{(\w+)\}|\$(\w+)|\$\$|[^\\$]+|.", re.DOTALL)

Replacement = tuple[str | int, ...]
"""Pieces of text, and the numbers of groups."""


def follow_xpath(query: Rewriting) -> None:
    r"""Oxigraph hands both to Rust's regex, and takes any pattern that this refuses for an error in each row.

    It refuses back-references and large patterns, such as `\w{1,20}`, and reads `$1_` as the name of a group.
    What is written out is translated, and stays with Oxigraph if it can. The rest goes to Python.
    Delete this once Oxigraph has XPath's syntax, and no limit on the size of a pattern.
    """
    for call in query.find("call", "constraint"):
        name, arguments = "".join(leaves(call, "FUNCTION")).upper(), children(call)[1:]
        if name not in _IN_PYTHON:
            continue
        texts = [_written(argument) for argument in arguments]
        try:
            native = _native(name, *texts) if None not in texts else None  # type: ignore[arg-type]
        except ValueError as error:
            raise InvalidInput(f"{name} cannot use {write(*arguments)[:200]}: {error}") from None
        for argument, text in zip(arguments, native or (), strict=False):
            become(argument, build("expression", str(Literal(text))))
        if not native:
            call.children[0] = word("TEXT", str(_IN_PYTHON[name]))


def _written(argument: Tree) -> str | None:
    """The value of an argument that is a plain string."""
    if len(argument.children) > 1 or not leaves(argument, "STRING"):
        return None
    (quad,) = parse(f"[] a {write(argument)} .", RdfFormat.TURTLE)
    assert isinstance(quad.object, Literal)
    return quad.object.value


def _native(name: str, pattern: str, *rest: str) -> list[str] | None:
    """The arguments in Rust's syntax, or None if Oxigraph would refuse them."""
    replacements, flags = (rest[:1], "".join(rest[1:])) if name == "REPLACE" else ((), "".join(rest))
    translated, kept = _translated(pattern, flags), re.sub("[xq]", "", flags)
    trial = f"REGEX('', {Literal(translated)}, {Literal(kept)})"
    if not (is_taken := bool(Store().query(f"ASK {{ FILTER(isLiteral({trial})) }}"))):
        _compiled(pattern, flags)
    pieces = [_replacement(text, pattern, flags) for text in replacements]
    written = ["".join(f"${{{p}}}" if isinstance(p, int) else p.replace("$", "$$") for p in some) for some in pieces]
    return [translated, *written, kept] if is_taken else None


def _translated(pattern: str, flags: str) -> str:
    """In the syntax that Rust and Python's `regex` share."""
    if "q" in flags:
        return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", pattern)
    parts: list[str] = []
    opened: list[int] = []
    for part in _PATTERN_PARTS.findall(pattern):
        if part == "-[" and opened:  # [^a-z-[0-9]] takes the digits from all that is not a-z.
            parts[opened[-1]], part = "[[", "]--["
        if part.endswith("[") and part != r"\[":
            if part == "-[":
                parts, part = [*parts, "-"], "["
            opened.append(len(parts))
        elif part == "]" and opened:
            opened.pop()
        elif not opened and part == "$" and "m" not in flags:
            part = r"\z"
        elif not opened and part in " \t\r\n" and "x" in flags:
            continue
        parts.append(_ESCAPES.get(part, part))
    return "".join(parts)


@lru_cache(maxsize=256)
def _compiled(pattern: str, flags: str) -> regex.Pattern[str]:
    if unknown := re.sub("[smixq]", "", flags):
        raise ValueError(f"{unknown[0]} is no flag. Those are s, m, i, x and q")
    modes = sum({regex.RegexFlag[flag.upper()] for flag in flags if flag in "smi"})
    try:
        blocks = re.sub(r"(?<=\\[pP]\{)Is", "Block=", _translated(pattern, flags))
        return regex.compile(f"(?-f){blocks}", regex.VERSION1 | modes)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"this is no regular expression ({getattr(error, 'msg', 'it is too large')})") from None


@lru_cache(maxsize=256)
def _replacement(text: str, pattern: str, flags: str) -> Replacement:
    if "q" in flags or not {"$", "\\"} & set(text):
        return (text,)
    compiled = _compiled(pattern, flags)
    pieces: list[str | int] = []
    for part in _REPLACEMENT_PARTS.finditer(text):
        escaped, digits, name = part[1], part[2], part[3] or part[4]
        if digits:  # With fewer than twelve groups, $12 is the first and a 2.
            length = len(digits)
            while length > 1 and int(digits[:length]) > max(compiled.groups, 9):
                length -= 1
            pieces += int(digits[:length]), digits[length:]
        elif name and (name.isdecimal() or name in compiled.groupindex):
            pieces.append(compiled.groupindex.get(name) or int(name))
        elif name:
            raise ValueError(rf"{part[0]} is no group. Write \\$ for a dollar sign")
        else:
            pieces.append(escaped or part[0].replace("$$", "$"))
    return tuple(piece for piece in pieces if isinstance(piece, str) or piece <= compiled.groups)


def _are_strings(text: Term, *others: Term) -> bool:
    is_text = isinstance(text, Literal) and (text.language or text.datatype == _STRING)
    return bool(is_text) and all(isinstance(other, Literal) and other.datatype == _STRING for other in others)


def _matches(text: Literal, pattern: Literal, flags: Literal = _NO_FLAGS) -> Literal | None:
    """To Oxigraph, an exception in here or in `_replace` is an error in that row."""
    if not _are_strings(text, pattern, flags):
        return None
    return Literal(_compiled(pattern.value, flags.value).search(text.value) is not None)


def _replace(text: Literal, pattern: Literal, replacement: Literal, flags: Literal = _NO_FLAGS) -> Literal | None:
    if not _are_strings(text, pattern, replacement, flags):
        return None
    pieces = _replacement(replacement.value, pattern.value, flags.value)
    replaced = _compiled(pattern.value, flags.value).sub(
        lambda found: "".join(piece if isinstance(piece, str) else found[piece] or "" for piece in pieces), text.value
    )
    return Literal(replaced, language=text.language, direction=text.direction)


FUNCTIONS: Functions = {_IN_PYTHON["REGEX"]: _matches, _IN_PYTHON["REPLACE"]: _replace}
