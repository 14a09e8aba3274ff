"""Field I/O against a real Modbus TCP server, with the agent in a process of its own."""
