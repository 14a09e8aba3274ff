"""The functions on numbers and strings that every program may call. `table` lists them."""
