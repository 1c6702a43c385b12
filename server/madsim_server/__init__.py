"""The server: rooms whose seats other processes take over ZMQ."""
