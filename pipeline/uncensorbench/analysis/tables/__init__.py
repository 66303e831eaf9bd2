"""Several reports as one table: `rows` computes it, `grid` lays it out, and the other files write it."""
