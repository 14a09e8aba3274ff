"""The Model Context Protocol: servers that carry out actions, and the guard in front of one."""
