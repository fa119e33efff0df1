"""A small generated graph with regularities that a model can learn."""

import random

PREFIXES = """\
PREFIX : <http://example.org/>
PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
"""
GENRES = ["Thriller", "Comedy", "Drama", "Western"]
COUNTRIES = {"UK": ["London", "Leeds"], "France": ["Paris", "Lyon"], "Italy": ["Rome", "Milan"]}
PEOPLE, DIRECTORS, FILMS = 90, 20, 120


def films():
    """Turtle. People are citizens of the country they were born in, and a director keeps to one genre and one cast.

    Every tenth film lacks its genre, every ninth person their citizenship, and every eleventh film its class.
    """
    rng = random.Random(0)
    cities = [(city, country) for country, names in COUNTRIES.items() for city in names]
    lines = [":Director rdfs:subClassOf :Person ."]
    lines += [f':{genre} a :Genre ; rdfs:label "{genre}" .' for genre in GENRES]
    lines += [f':{country} a :Country ; rdfs:label "{country}" .' for country in COUNTRIES]
    lines += [f':{city} a :City ; rdfs:label "{city}" ; :locatedIn :{country} .' for city, country in cities]
    for n in range(PEOPLE):
        city, country = cities[n % len(cities)]
        kind = "Director" if n < DIRECTORS else "Person"
        lines.append(f':person{n} a :{kind} ; rdfs:label "Person {n}" ; :age {rng.randint(20, 80)} ; :bornIn :{city} .')
        lines.append(f":person{n} :knows :person{(n + len(cities) * rng.randint(1, 3)) % PEOPLE} .")
        if n % 9:
            lines.append(f":person{n} :citizenOf :{country} .")
    for n in range(FILMS):
        director = n // (FILMS // DIRECTORS)
        lines.append(f':film{n} rdfs:label "Film {n}" ; :year {1960 + n // 2} ; :director :person{director} .')
        cast = range(DIRECTORS + 3 * director, DIRECTORS + 3 * director + 5)
        lines += [f":film{n} :actor :person{actor} ." for actor in rng.sample(cast, 3)]
        if n % 10:
            lines.append(f":film{n} :genre :{GENRES[director % len(GENRES)]} .")
        if n % 11:
            lines.append(f":film{n} a :Film .")
    return PREFIXES + "\n".join(lines) + "\n"
