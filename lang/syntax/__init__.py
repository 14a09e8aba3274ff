"""From text to a syntax tree: `parser.parse`. The kinds of node are the rules of grammar.lark."""
