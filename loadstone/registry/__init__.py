"""Find, parse and validate specs and their locks, and resolve a request to a Plan."""
