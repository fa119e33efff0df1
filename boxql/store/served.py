"""What a document from the web would be called as a file, so that it is read as one."""

from pathlib import Path
from urllib.parse import urlsplit

from boxql.store.source import extension, rdf_format

# Syntaxes that hold named graphs come first, so that none is lost. JSON-LD may need a context from elsewhere.
ACCEPT = (
    "application/trig, application/n-quads, text/turtle;q=0.9, application/n-triples;q=0.8, "
    "application/rdf+xml;q=0.7, application/ld+json;q=0.5, text/n3;q=0.4, */*;q=0.1"
)
# Types that servers give to any file, and what each is read as if the address has no known extension.
VAGUE = {"text/plain": "ttl", "application/xml": "xml", "text/xml": "xml", "application/json": "json"}
# Servers disagree on whether a .gz file is compressed for the transfer, so only its content tells.
MAGIC = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz"}


def served_extension(media_type: str, *urls: str, syntax: str | None = None) -> str | None:
    """None if nothing names an RDF syntax."""
    written = [extension(Path("/", urlsplit(url).path)) for url in urls]
    for name in (syntax, None if media_type in VAGUE else media_type, *written, VAGUE.get(media_type)):
        if name and (format := rdf_format(name)):
            # An .owl file is served as XML whatever it holds. The loader looks into it, as into .xml and .json.
            if "owl" in written and format.file_extension == "rdf":
                return "owl"
            return name if name in VAGUE.values() else format.file_extension
    return None


def compression_suffix(head: bytes) -> str:
    return next((suffix for magic, suffix in MAGIC.items() if head.startswith(magic)), "")
