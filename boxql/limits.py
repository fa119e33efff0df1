"""The stated limits. Past one of them comes a quick refusal that names it."""

# Bindings that one block may start from. Each costs a pass over all entities, so this is about what fits the timeout.
ANCHORS = 20_000
