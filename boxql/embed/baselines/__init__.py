"""The methods of the box paper and of PAGE as they were published, and the baselines GQE and MPQE."""
