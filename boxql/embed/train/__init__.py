"""Training. `pipeline` lists the stages."""
