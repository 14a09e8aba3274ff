"""The language server. Only `server` needs pygls; the rest works on syntax trees."""
