"""Many runs for a server: what its routes need, and the pool that keeps runs in a store."""
