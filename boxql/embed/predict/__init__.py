"""Link prediction and query answering: retrieve candidates, then score them."""
