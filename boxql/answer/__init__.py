"""Where grammar, store and model meet: stored rows, predicted rows, and their merging."""
