"""Why a fact holds, where a goal stands, why a command was given, and why not."""
