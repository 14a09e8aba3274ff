"""Makes the fixture of `test_stored.py`. Run it only while its format is unreleased:

python -m tests.conversations.stored
"""

from pathlib import Path

from tests.conversations.support import Talk, shop

JOURNAL = Path(__file__).with_name("fixtures") / "format-2-conversation.db"


def write_journal():
    """The snapshot holds the confirmations of an attempt and of a turn; the steps after go on."""
    JOURNAL.parent.mkdir(exist_ok=True)
    JOURNAL.unlink(missing_ok=True)
    talk = Talk(shop("judged by Manners"), journal=JOURNAL, actions={"look": lambda id: "pending"})
    talk('say "Hello." by "ann"', 'answer Support "I guarantee it."', 'answer Support "Hello."')
    talk('attempt look("W2")', 'attempt cancel("W2")', 'say "Cancel W1."')
    talk('answer Support "One moment." calls look("W1"), cancel("W1"), look("W3")')
    talk.agent.compact()
    talk('attempt cancel("W9")', 'say "And W3."', 'reject cancel("W1") "not that one" by "ann"')
    talk('answer Support calls cancel("W3")')
    talk.agent.detach()


if __name__ == "__main__":
    write_journal()
