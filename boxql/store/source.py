"""Files as people have them, turned into the plain UTF-8 that Oxigraph reads."""

import bz2
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Self, cast

from pyoxigraph import RdfFormat

from boxql.errors import InvalidInput

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
EXTENSIONS = ("ttl", "nt", "nq", "trig", "n3", "rdf", "rdfs", "owl", "xml", "jsonld")
_ALIASES = {"owl": "rdf", "rdfs": "rdf", "turtle": "ttl", "ntriples": "nt", "nquads": "nq", "json-ld": "jsonld"}
_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*?\sencoding\s*=\s*["'])([\w.:-]+)""")
_CHUNK = 1 << 16


def rdf_format(name: str) -> RdfFormat | None:
    """The syntax with this extension, name or media type."""
    name = name.lower()
    return RdfFormat.from_media_type(name) or RdfFormat.from_extension(_ALIASES.get(name, name))


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def extension(path: Path) -> str:
    return uncompressed(path).suffix[1:].lower()


def format_of(path: Path, name: str | None = None) -> RdfFormat:
    """The syntax that was named, or else the one that the path's extension stands for."""
    if found := rdf_format(name or extension(path)):
        return found
    problem = f"{name!r} is not an RDF syntax" if name else f"{path}: its name does not tell its RDF syntax"
    raise InvalidInput(f"{problem}. Use --format with one of {', '.join(EXTENSIONS)}.")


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
    size: int
    opener: Callable[[], IO[bytes]]
    compression: str = ""

    @classmethod
    def from_file(cls, path: Path, format: str | None = None, base: str | None = None) -> Self:
        base = base or uncompressed(path.resolve()).as_uri()
        opener = partial(path.open, "rb")
        return cls(str(path), format_of(path, format), base, path.stat().st_size, opener, path.suffix.lower())

    @classmethod
    def from_bytes(cls, content: bytes, format: RdfFormat, base: str | None = None, name: str = "The data") -> Self:
        return cls(name, format, base, len(content), partial(io.BytesIO, content))

    @contextmanager
    def open(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[IO[bytes]]:
        """The document in UTF-8 with Unix line ends. `progress` is told how many of its `size` bytes were read."""
        with self._read_errors():
            file = self.opener()
        with file:
            yield cast(IO[bytes], Chunks(self._chunks(file, progress)))

    def _chunks(self, file: IO[bytes], progress: Callable[[int], None]) -> Iterator[bytes]:
        with self._read_errors():
            content = io.BufferedReader(DECOMPRESSORS.get(self.compression, lambda plain: plain)(file))
            head = content.peek()
            declared = _XML_ENCODING.match(head.decode("latin-1"))
            # Bytes that are not of the encoding pass through, so that the parser can name their line.
            text = io.TextIOWrapper(content, declared[2] if declared else json.detect_encoding(head), "surrogateescape")
            chunk = _XML_ENCODING.sub(r"\1UTF-8", text.read(_CHUNK))
            while chunk:
                yield chunk.encode(errors="surrogateescape")
                progress(file.tell())
                chunk = text.read(_CHUNK)

    @contextmanager
    def _read_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
            raise InvalidInput(f"{self.name}: {getattr(error, 'strerror', None) or error}.") from error


class Chunks:
    """A readable stream over pieces of bytes. A read never goes past the end of a piece."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def read(self, size: int) -> bytes:
        if not (content := self._chunk.read(size)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            content = self._chunk.read(size)
        return content
