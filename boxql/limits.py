"""The stated limits. Past one of them comes a quick refusal that names it."""

# Bindings that one block may start from. Each costs a pass over all entities, so this is about what fits the timeout.
ANCHORS = 20_000

# Seconds that a request to a server may take, the default of --timeout.
SECONDS = 30.0

# Megabytes of its own that one worker process may hold, the default of --memory. A model's shared pages do not count.
MEMORY_MB = 4096

# Bytes in the body of one request. It is held in memory, so larger files go through `boxql load`.
REQUEST_BYTES = 256 * 2**20

# Requests that may wait for a reader, and again for the writer. More would only wait until they time out.
WAITING = 128

# Brackets of any kind inside one another. Oxigraph's stack gives out at about 2,000; people write a dozen.
NESTING = 64
