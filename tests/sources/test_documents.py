import base64
import gzip
import lzma
import os
from email.utils import formatdate

import pytest

import boxql
from boxql.errors import InvalidInput, SourceError
from boxql.sources import client
from tests.sources.mirror import canonical
from tests.sources.stand_in import Reply, StandIn

TEXT = b'<urn:a> <urn:b> [ <urn:c> "d" ] .'
TURTLE = {"Content-Type": "text/turtle; charset=utf-8"}
SECRET = "s3cr3t-value"


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/graph", Reply(TEXT, headers=TURTLE)),
        ("/graph.rdf", Reply(TEXT, headers=TURTLE)),
        ("/graph.TTL", Reply(TEXT, headers={"Content-Type": "text/plain"})),
        (
            "/graph.owl",
            Reply(TEXT.replace(b"<", b"@base <urn:x> . <", 1), headers={"Content-Type": "application/rdf+xml"}),
        ),
        ("/graph.ttl", Reply(gzip.compress(TEXT), headers={"Content-Encoding": "gzip"})),
        ("/graph.ttl.gz", Reply(gzip.compress(TEXT), headers={"Content-Encoding": "gzip"})),
        ("/graph.ttl.gz", Reply(gzip.compress(TEXT), headers={"Content-Type": "application/gzip"})),
        ("/graph.ttl.xz", Reply(lzma.compress(TEXT), headers={"Content-Type": "application/octet-stream"})),
    ],
)
def test_a_document_is_read_as_servers_give_it(stand_in, mirror, path, reply):
    stand_in.documents[path] = reply
    mirror.follow(stand_in.root + path)
    assert mirror.content == canonical(TEXT.decode())
    (request,) = stand_in.requests
    assert "text/turtle" in request.headers["Accept"]
    assert "gzip" in request.headers["Accept-Encoding"]


def test_python_loads_an_address_and_resolves_against_where_it_led(stand_in, tmp_path):
    stand_in.documents["/id"] = Reply(status=303, headers={"Location": "/data/v1"})
    stand_in.documents["/data/v1"] = Reply(b"<a> <urn:b> [] .", headers=TURTLE)
    with boxql.open(tmp_path / "data") as db:
        assert [db.load(f"{stand_in.root}/id") for _ in range(2)] == [1, 0]
        assert [str(row.s) for row in db.query("SELECT ?s { ?s ?p ?o }")] == [f"{stand_in.root}/data/a"]


def test_an_unchanged_document_is_not_downloaded(stand_in, mirror):
    address, statuses = f"{stand_in.root}/a", []
    stand_in.fault = lambda request, reply: statuses.append(reply.status)
    for tag, text, changes in (("1", TEXT, 2), ("1", TEXT, 0), ("2", b"# New\n" + TEXT, 0), ("2", TEXT, 0)):
        stand_in.documents["/a"] = Reply(text, headers=TURTLE | {"ETag": tag})
        assert mirror.follow(address) == changes
    assert statuses == [200, 304, 200, 304]
    assert len(list((mirror.writer.folder / "sources").iterdir())) == 2


@pytest.mark.parametrize(("modified", "trusted"), [(0, True), (2**32, False)])
def test_a_date_stands_for_a_document_unless_it_is_too_fresh(stand_in, mirror, modified, trusted):
    stand_in.documents["/a"] = Reply(TEXT, headers=TURTLE | {"Last-Modified": formatdate(modified, usegmt=True)})
    for _ in range(2):
        mirror.follow(f"{stand_in.root}/a")
    assert ("If-Modified-Since" in stand_in.requests[-1].headers) == trusted


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Reply(b"<urn:x> <urn:y> 1 .\n", headers=TURTLE, broken=True), "broke off"),
        (Reply(b"<urn:x> <urn:y> 1 .\n", 206, TURTLE), "not the whole"),
        (Reply(b"<urn:x> <urn:y> 1 .\n<urn:x> <urn", headers=TURTLE), "line 2"),
        (Reply(gzip.compress(TEXT * 9)[:-9], headers=TURTLE), "ended before"),
        (Reply(b"", headers=TURTLE), "suddenly empty"),
        (Reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}), "web page"),
        (Reply(b"Gone", 404), "404"),
        (Reply(status=302, headers={"Location": "/a"}), "redirects more than"),
        (Reply(status=302, headers={"Location": "file:///none.ttl"}), "no reply"),
    ],
)
def test_a_bad_reply_keeps_the_old_copy_and_holds_up_no_other_source(stand_in, mirror, reply, problem):
    addresses = f"{stand_in.root}/a", f"{stand_in.root}/b"
    stand_in.documents = {"/a": Reply(TEXT, headers=TURTLE), "/b": Reply(b"<urn:e> <urn:f> 1 .", headers=TURTLE)}
    mirror.follow(*addresses)
    stand_in.documents = {"/a": reply, "/b": Reply(b"<urn:e> <urn:f> 1, 2 .", headers=TURTLE)}
    assert mirror.follow(*addresses) == 1
    assert problem in mirror.problems[0]
    assert mirror.problems[1] is None


def test_a_document_that_describes_a_service_is_still_a_document(stand_in, mirror):
    text = b"[] a <http://www.w3.org/ns/sparql-service-description#Service> ."
    stand_in.documents["/void"] = Reply(text, headers=TURTLE)
    assert mirror.follow(f"{stand_in.root}/void") == 1


def test_a_document_makes_it_fetch_nothing(stand_in, mirror):
    text = f'{{"@context": "{stand_in.root}/context", "@id": "urn:a", "b": 1}}'
    stand_in.documents["/a.jsonld"] = Reply(text.encode())
    with pytest.raises(InvalidInput, match="none is fetched"):
        mirror.follow(f"{stand_in.root}/a.jsonld")
    assert len(stand_in.requests) == 1


def test_a_public_address_cannot_redirect_to_a_private_one(stand_in, mirror, monkeypatch):
    address, is_private = f"{stand_in.root}/public", client.is_private
    monkeypatch.setattr(client, "is_private", lambda url: url != address and is_private(url))
    stand_in.documents["/public"] = Reply(status=302, headers={"Location": "/inner.ttl"})
    with pytest.raises(SourceError, match="private network"):
        mirror.follow(address)
    assert len(stand_in.requests) == 1


def test_a_served_folder_does_not_drop_an_address(stand_in, mirror, tmp_path, monkeypatch):
    (tmp_path / "a.ttl").write_text("<urn:e> <urn:f> 1 .")
    stand_in.documents["/a"] = Reply(TEXT, headers=TURTLE)
    mirror.follow(f"{stand_in.root}/a")
    monkeypatch.chdir(tmp_path)
    assert mirror.follow(".") == 1
    assert len(stand_in.requests) == 1


@pytest.mark.parametrize("kind", ["token", "netrc"])
def test_credentials_go_only_to_the_server_that_was_named(stand_in, mirror, monkeypatch, kind):
    with open(os.environ["NETRC"], "w") as file:
        file.write(f"machine 127.0.0.1 login user password {SECRET}")
    header = "Basic " + base64.b64encode(f"user:{SECRET}".encode()).decode()
    if kind == "token":
        monkeypatch.setenv("BOXQL_SOURCE_TOKEN", SECRET + "\n")
        header = f"Bearer {SECRET}"
    with StandIn() as other:
        stand_in.documents["/a"] = Reply(status=302, headers={"Location": f"{other.root}/b.ttl"})
        other.documents["/b.ttl"] = Reply(TEXT)
        assert mirror.follow(f"{stand_in.root}/a") == 2
    assert [request.headers.get("Authorization") for request in stand_in.requests + other.requests] == [header, None]


@pytest.mark.parametrize("address", ["http://user:{}@{}/a", "http://user:{}/@{}/a", "http://{1}/sparql?query={0}"])
def test_an_address_with_a_password_or_a_request_is_refused_unrepeated(stand_in, mirror, address):
    with pytest.raises(InvalidInput) as refusal:
        mirror.follow(address.format(SECRET, stand_in.root.removeprefix("http://")))
    assert SECRET not in str(refusal.value)
    assert not stand_in.requests
