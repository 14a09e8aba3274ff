"""Small helpers that know nothing of runs, for every floor above the protocol."""
