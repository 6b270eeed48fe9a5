"""Human labels, their queues, and what they say of a judge."""
