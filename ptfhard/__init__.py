"""ptfhard."""
