"""Each token with its place in the tree, for tools that go through a file's text."""

from __future__ import annotations

from msgspec import Struct

from lang.syntax.tree import Node, Parsed


class Word(Struct):
    """`opens` has the rules that begin with this token, outermost first, each with the index of
    its last token. `leaf` is None for a keyword or punctuation, which the tree leaves out.
    """

    token: Node
    owner: Node  # the innermost rule around it
    opens: list[tuple[Node, int]]
    leaf: Node | None = None


def words_of(parsed: Parsed) -> list[Word]:
    tree = parsed.tree
    if tree is None:
        return []
    words = [Word(token, tree, []) for token in parsed.tokens]
    starts = {(w.token.span.line, w.token.span.column): w for w in words}
    ends = {(w.token.span.end_line, w.token.span.end_column): i for i, w in enumerate(words)}
    pending = list(reversed(tree.parts))
    while pending:
        node = pending.pop()
        word = starts[node.span.line, node.span.column]
        if node.text:
            word.leaf = node
        else:
            word.opens.append((node, ends[node.span.end_line, node.span.end_column]))
            pending += reversed(node.parts)
    around = [(tree, len(words))]
    for index, word in enumerate(words):
        while around[-1][1] < index:
            around.pop()
        around += word.opens
        word.owner = around[-1][0]
    return words
