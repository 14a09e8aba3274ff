"""From syntax trees to `lang.ir`: names, types and variables. `program.Program` is the way in."""
