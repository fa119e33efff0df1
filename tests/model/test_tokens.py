import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode

from boxql.embed.text import WORD
from boxql.model import tokens
from boxql.model.tokens import XSD

VALUE = NamedNode("http://example.org/value")
TYPES = ("string", "integer", "decimal", "double", "date", "dateTime", "gYear")


def words(text, datatype="string", predicate=VALUE):
    found = tokens.of_literal(predicate, Literal(text, datatype=NamedNode(XSD + datatype)), is_name=False)
    return {key for field, key, _ in found if field == WORD}


@pytest.mark.parametrize(
    ("narrow", "broad", "other"),
    [
        ("Écoles primaires", "ECOLE", "hôpital"),
        ("Высшее образование", "образования", "медицина"),
        ("高等教育机构", "教育", "医院"),
        ("การศึกษาระดับสูง", "ศึกษา", "โรงพยาบ"),
        ("التعليم العالي", "التعليم", "مستشفى"),
        ("उच्च शिक्षा", "शिक्षा", "अस्पताल"),
        ("고등 교육", "교육", "병원"),
    ],
)
def test_related_texts_share_a_word_in_any_script(narrow, broad, other):
    assert words(narrow) & words(broad)
    assert not words(narrow) & words(other)


@pytest.mark.parametrize(
    ("datatype", "values"),
    [
        ("decimal", ("71.25", "71.31", "68.9", "0.5")),
        ("date", ("1984-03-01", "1984-11-20", "1989-01-01", "2020-01-01")),
    ],
)
def test_nearer_numbers_and_dates_share_more(datatype, values):
    first, *others = (words(value, datatype) for value in values)
    near, further, far = (len(first & other) for other in others)
    assert near > further > far == 0


def test_a_year_meets_a_date_of_another_predicate():
    assert words("1984", "integer") & words("1984-03-01", "date", NamedNode("http://example.org/born"))


def test_a_local_name_gives_its_words_and_no_identifier():
    assert tokens.words_of_local_name(NamedNode("http://example.org/PrimarySchool_Q42")) == ["primary", "school"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text() | st.from_regex(r"[-+]?\d{1,5}[-.eETZ]?\d{0,4}|NaN|-?INF", fullmatch=True), st.sampled_from(TYPES))
@example("1999-2000", "integer")
@example("2020Z", "decimal")
def test_any_literal_can_be_read_whatever_its_type_claims(text, datatype):
    assert all(0 <= tokens.hashed(key) < 2**31 for key in words(text, datatype))
