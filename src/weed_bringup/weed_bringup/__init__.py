"""The node graph and the command line."""
