"""Types, geometry and configuration that every other package shares."""
