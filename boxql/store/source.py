"""Files as people have them, turned into the plain UTF-8 that Oxigraph reads."""

import bz2
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Self, cast

from pyoxigraph import RdfFormat

from boxql.errors import InvalidInput

# Level 6 is what the gzip program writes: Python's 9 takes several times as long for a few per cent.
COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
EXTENSIONS = ("ttl", "nt", "nq", "trig", "n3", "rdf", "rdfs", "owl", "xml", "jsonld")
_ALIASES = {"owl": "rdf", "rdfs": "rdf", "turtle": "ttl", "ntriples": "nt", "nquads": "nq", "json-ld": "jsonld"}
_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*?\sencoding\s*=\s*["'])([\w.:-]+)""")
_TURTLE = re.compile(rb"\s*(@prefix|@base|prefix\s|base\s|#|<\w+://)", re.IGNORECASE)
_CHUNK = 1 << 16


def rdf_format(name: str) -> RdfFormat | None:
    """The syntax with this extension, name or media type."""
    name = name.lower()
    return RdfFormat.from_media_type(name) or RdfFormat.from_extension(_ALIASES.get(name, name))


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def extension(path: Path) -> str:
    return uncompressed(path).suffix[1:].lower()


def format_of(path: Path, name: str | None, option: str) -> RdfFormat:
    """The syntax that was named, or else the one that the path's extension stands for."""
    if found := rdf_format(name or extension(path)):
        return found
    problem = f"{name!r} is not an RDF syntax" if name else f"{path}: its name does not tell its RDF syntax"
    raise InvalidInput(f"{problem}. Name one with --{option}: {', '.join(EXTENSIONS)}.")


def rdf_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the RDF files anywhere below the folders named, each once. Hidden files are left out."""
    files = []
    for path in paths:
        if path.is_dir():
            visible = (f for f in path.rglob("*") if not any(p.startswith(".") for p in f.relative_to(path).parts))
            found = sorted(file for file in visible if extension(file) in EXTENSIONS and file.is_file())
            if not found:
                raise InvalidInput(f"{path}: there is no RDF file in this folder (.{', .'.join(EXTENSIONS)}).")
            files += found
        elif path.is_file():
            files.append(path)
        else:
            raise InvalidInput(f"{path}: {'not a regular file' if path.exists() else 'no such file or folder'}.")
    return list({file.resolve(): file for file in files}.values())


def read_text(content: bytes, name: str) -> str:
    """A query file's text, with or without a byte-order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from error


@dataclass(frozen=True)
class Source:
    """An RDF document that can be read more than once. `base` resolves its relative IRIs."""

    name: str
    format: RdfFormat
    base: str | None
    opener: Callable[[], io.BufferedIOBase]
    compression: str = ""

    @classmethod
    def from_file(cls, path: Path, syntax: str | None = None, base: str | None = None) -> Self:
        base = base or uncompressed(path.resolve()).as_uri()
        source = cls(str(path), format_of(path, syntax, "syntax"), base, lambda: path.open("rb"), path.suffix.lower())
        # Ontology editors save any syntax as .owl.
        if not syntax and extension(path) == "owl" and _TURTLE.match(next(source.chunks(), b"")):
            return replace(source, format=RdfFormat.TURTLE)
        return source

    @classmethod
    def from_bytes(cls, content: bytes, format: RdfFormat, base: str | None = None, name: str = "The data") -> Self:
        return cls(name, format, base, partial(io.BytesIO, content))

    def chunks(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
        """The document in UTF-8 with Unix line ends. `progress` is told how many bytes of the file were read."""
        try:
            with self.opener() as file:
                content = io.BufferedReader(
                    COMPRESSIONS[self.compression](file) if self.compression in COMPRESSIONS else file
                )
                head = content.peek()
                declared = _XML_ENCODING.match(head.decode("latin-1"))
                encoding = declared[2] if declared else json.detect_encoding(head)
                # Bytes that are not of the encoding pass through, so that the parser can name their line.
                with io.TextIOWrapper(content, encoding, "surrogateescape") as text:
                    chunk = _XML_ENCODING.sub(r"\1UTF-8", text.read(_CHUNK))
                    while chunk:
                        yield chunk.encode(errors="surrogateescape")
                        progress(file.tell())
                        chunk = text.read(_CHUNK)
        except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
            raise InvalidInput(f"{self.name}: {getattr(error, 'strerror', None) or error}.") from error


def stream(chunks: Iterator[bytes]) -> IO[bytes]:
    """Pieces of bytes as a file to read. A read never goes past the end of a piece."""
    return cast(IO[bytes], _Chunks(chunks))


def lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._chunk.readinto(buffer)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            size = self._chunk.readinto(buffer)
        return size
