"""Files as people have them, turned into the plain UTF-8 that Oxigraph reads."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Self, cast
from urllib.parse import quote

from pyoxigraph import RdfFormat

from boxql.errors import InvalidInput
from boxql.store.folder import is_data_folder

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
_LONG_STRING = re.compile(r"""("{3}|'{3})(?:\\.|.)*?(?:\1|\Z)""", re.DOTALL)
_LINE_END = re.compile(r"\r\n?|\n")
# Names and media types that stand for any XML or JSON, of which little is RDF.
_GENERIC = ("xml", "json", "application/xml", "text/xml", "application/json")
_ARCHIVES = (".zip", ".zst", ".7z", ".br", ".lz4")
_CHUNK = 1 << 16


def rdf_format(name: str) -> RdfFormat | None:
    """The syntax with this extension, name or media type."""
    name = name.lower()
    return RdfFormat.from_media_type(name) or RdfFormat.from_extension(_ALIASES.get(name, name))


def is_generic(name: str) -> bool:
    return name.partition(";")[0].strip().lower() in _GENERIC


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
    """The files named, and the RDF files anywhere below the folders named, each once."""
    files = []
    for path in paths:
        if folder := data_folder_of(path):
            raise InvalidInput(
                f"{path}: {folder} is a data folder, not RDF. Name it with --data, or `boxql export` it."
            )
        if path.is_dir():
            if not (found := sorted(_below(path, set()))):
                raise InvalidInput(f"{path}: there is no RDF file in this folder (.{', .'.join(EXTENSIONS)}).")
            files += found
        else:
            files.append(path)
    for file in files:
        if not file.is_file():
            problem = "not a regular file" if file.exists() else "no such file or folder"
            raise InvalidInput(
                f"{file}: {'a link to nothing' if file.is_symlink() and not file.exists() else problem}."
            )
    return list({file.resolve(): file for file in files}.values())


def data_folder_of(path: Path) -> Path | None:
    """The data folder that this is, or whose own files it is among."""
    place = Path(os.path.realpath(path))
    inner = (folder.parent for folder in (place, *place.parents) if folder.name in ("store", "models"))
    return next(filter(is_data_folder, (place, *inner)), None)


def _below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Follows links. Hidden files and data folders are left out."""
    if folder.resolve() in visited or data_folder_of(folder):
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "lost+found")))
    except OSError as error:
        raise InvalidInput(f"{folder}: {error.strerror}.") from error
    for path in entries:
        if path.is_dir():
            yield from _below(path, visited)
        elif extension(path) in (*EXTENSIONS, *_ALIASES):
            yield path
        elif path.suffix.lower() in _ARCHIVES and extension(plain := path.with_suffix("")) in EXTENSIONS:
            if not plain.exists():
                raise InvalidInput(f"{path}: {path.suffix} is not read. Unpack it, or move it out of the folder.")
        elif path.is_symlink() and not path.suffix and not path.exists():
            raise InvalidInput(f"{path}: a link to nothing. Mend or remove it.")


def read_text(content: bytes, name: str) -> str:
    """A query file's text, with or without a byte-order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from error


@dataclass(frozen=True)
class Source:
    """An RDF document that can be read more than once. `base` resolves its relative IRIs.

    `generic` says that it is only known to be XML or JSON, so it must show that it is RDF.
    """

    name: str
    format: RdfFormat
    base: str | None
    opener: Callable[[], io.BufferedIOBase]
    compression: str = ""
    generic: bool = False

    @classmethod
    def from_file(cls, path: Path, syntax: str | None = None, base: str | None = None) -> Self:
        # As `Path.as_uri`, whose imports take a tenth of a small load.
        base = base or f"file://{quote(bytes(uncompressed(path.resolve())))}"
        format, generic = format_of(path, syntax, "syntax"), is_generic(syntax or extension(path))
        source = cls(str(path), format, base, lambda: path.open("rb"), path.suffix.lower(), generic)
        # Ontology editors save any syntax as .owl.
        if not syntax and extension(path) == "owl" and _TURTLE.match(next(source.chunks(), b"")):
            return replace(source, format=RdfFormat.TURTLE)
        return source

    @classmethod
    def from_bytes(cls, content: bytes, format: RdfFormat, base: str | None = None, name: str = "The data") -> Self:
        return cls(name, format, base, partial(io.BytesIO, content))

    def chunks(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
        """The document in UTF-8, with Unix line ends. `progress` is told how many bytes of the file were read."""
        try:
            with self.opener() as file:
                content = io.BufferedReader(
                    COMPRESSIONS[self.compression](file) if self.compression in COMPRESSIONS else file
                )
                for chunk in _as_utf_8(content, is_xml=self.format == RdfFormat.RDF_XML):
                    yield chunk
                    progress(file.tell())
        except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
            raise InvalidInput(f"{self.name}: {getattr(error, 'strerror', None) or error}.") from error


def _as_utf_8(content: io.BufferedReader[Any], *, is_xml: bool) -> Iterator[bytes]:
    head = content.peek()
    declared = _XML_ENCODING.match(head.decode("latin-1"))
    encoding = declared[2] if declared else json.detect_encoding(head)
    line_end = _line_end(head.decode(encoding, "ignore"))
    if (encoding, line_end) == ("utf-8", "\n") and not is_xml:
        yield from iter(partial(content.read, _CHUNK), b"")
        return
    # Bytes that are not of the encoding pass through, so that the parser can name their line.
    with io.TextIOWrapper(content, encoding, "surrogateescape", None if is_xml else "") as text:
        chunk = _XML_ENCODING.sub(r"\1UTF-8", text.read(_CHUNK))
        while chunk:
            if line_end != "\n":
                chunk = (chunk + text.read(chunk.endswith("\r"))).replace(line_end, "\n")
            yield chunk.encode(errors="surrogateescape")
            chunk = text.read(_CHUNK)


def _line_end(head: str) -> str:
    """How the document's lines end. Any other carriage return in a literal is data."""
    first = _LINE_END.search(_LONG_STRING.sub("", head)) if "\r" in head else None
    return first[0] if first else "\n"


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

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        if not (data := self._chunk.read(size)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            data = self._chunk.read(size)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
