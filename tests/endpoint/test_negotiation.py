import pytest

from boxql.endpoint.negotiation import result_types, takes_gzip

JSON, XML = "application/sparql-results+json", "application/sparql-results+xml"


@pytest.mark.parametrize(
    ("accept", "solutions", "triples"),
    [
        ("", JSON, "text/turtle"),
        ("*/*", JSON, "text/turtle"),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", JSON, "text/turtle"),
        ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", XML, "application/rdf+xml"),
        (f"{JSON};q=0, */*;q=0.2", XML, "text/turtle"),
        (f"{JSON};q=0, {XML};q=0, application/*", None, "application/n-triples"),
        ("text/*", "text/csv", "text/turtle"),
        ("text/*, text/csv;q=0.1", "text/tab-separated-values", "text/turtle"),
        ("*/*, text/csv", "text/csv", "text/turtle"),
        (f"text/csv, {JSON}", "text/csv", None),
        (f"{XML}; charset=utf-8; q=0.9, {JSON};q=0.8", XML, None),
        ("TEXT/CSV;Q=0.5", "text/csv", None),
        ("application/json", JSON, "application/ld+json"),
        (f"{JSON}, text/turtle;q=0.5", JSON, "text/turtle"),
        ("text/csv;q=high,,;", "text/csv", None),
        ("image/png", None, None),
    ],
)
def test_the_best_accepted_format_is_chosen(accept, solutions, triples):
    assert result_types(accept) == (solutions, triples)


@pytest.mark.parametrize(
    ("header", "taken"),
    [("", False), ("gzip, br", True), ("*", True), ("gzip;q=0, *", False), ("identity", False), ("GZIP;q=0.1", True)],
)
def test_gzip_is_used_only_when_accepted(header, taken):
    assert takes_gzip(header) is taken
