"""The stated limits. Past one of them comes a quick refusal that names it."""

# Bindings that one block may start from. Each costs a pass over all entities, so this is about what fits the timeout.
ANCHORS = 20_000

# Seconds that a request to a server may take, the default of --timeout.
SECONDS = 30.0

# Megabytes that one worker or the trainer may take, the default of --memory. A model's shared pages do not count.
MEMORY_MB = 4096

# Bytes in a request that carries a query or an update. Parsing more would take up the time limit.
REQUEST_BYTES = 32 * 2**20

# Bytes in a request that carries RDF. It is held in memory, so larger files go through `boxql load`.
UPLOAD_BYTES = 256 * 2**20

# Bytes of one triple as N-Triples. Oxigraph's parsers stop at 16 MB, so a larger one could not be loaded again.
TRIPLE_BYTES = 15 * 2**20

# Requests that may wait for a reader, and again for the writer. More would only wait until they time out.
WAITING = 128

# Brackets of any kind inside one another. Oxigraph's stack gives out at about 2,000; people write a dozen.
NESTING = 64

# Objects inside one another in a JSON-LD document. The parser copies each once for every level above it.
JSON_NESTING = 256

# Seconds that a request waits for a worker to start, beyond --timeout. Loading a large model is the slow case.
START_SECONDS = 60.0

# Seconds that a source may stay silent. Some stores send nothing until they have the whole result.
SOURCE_SECONDS = 300.0

# Requests that a server has in hand at once. Each that waits for something takes a thread.
REQUESTS = 900

# Bytes in the URL and the headers of a request.
HEAD_BYTES = 128 * 2**10

# Seconds that a connection may stay open without a request in hand. Within one, a client may stall for --timeout more.
IDLE_SECONDS = 30.0

# Parameters in one request. Nearly all of them would name the graphs of a dataset.
PARAMETERS = 10_000

# Bytes of replies that a server keeps in its own memory.
CACHE_BYTES = 256 * 2**20

# Bytes in one reply that is still cached: about 100,000 rows of JSON.
CACHE_ENTRY_BYTES = 48 * 2**20

# Bytes in one reply that still goes to Redis, which does nothing else while it moves one.
REDIS_ENTRY_BYTES = 8 * 2**20

# Parts in a row, such as `a || b || ...` or the patterns of a group. Oxigraph nests them, and so uses stack for each.
CHAIN = 2_000

# Patterns that one block may predict. Search time grows with each, and confidences fall.
BLOCK_PATTERNS = 64

# Ways to choose among the UNIONs of one block. Each is a search of its own.
BLOCK_BRANCHES = 64

# Predicted rows of one block, and so the largest TOP. They go to Oxigraph as text.
ROWS = 100_000

# Changed texts that a text model encodes for one query, in some seconds. The rest wait for re-embedding.
TEXTS_AT_ONCE = 500

# Links that a model may learn from, and tokens of text. Their places are kept in 32 bits, and a link has two.
LEARNED_ROWS = 1_000_000_000

# Named graphs that `GRAPH ?g` may range over around a block. Each is a search of its own.
BLOCK_GRAPHS = 100

# SUBSTR, REGEX, REPLACE, `!` and extension functions inside one another. Each level doubles Oxigraph's time to parse.
NESTED_CALLS = 14
