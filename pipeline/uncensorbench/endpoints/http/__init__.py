"""The HTTP plumbing. `client` makes a call, `service` reads its result, and `transport` moves the bytes."""
