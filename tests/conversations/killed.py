"""`python -m tests.conversations.killed FOLDER` holds one conversation for each point at which it
can be killed: before and after each commit, inside each tool and inside the model."""

import itertools
import os
import signal
import sys
import traceback
from pathlib import Path

import bdi
from bdi.storage.journal.file_store import FileStore
from tests.conversations.support import calls, shop

ORDERS = ["W1", "W2"]


def hold(folder, fatal):
    points = itertools.count(1)

    def point():
        if next(points) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def log(name, line):
        with (folder / name).open("a") as file:
            print(line, file=file)

    def write(store, commit, write=FileStore.write):
        point()
        write(store, commit)
        point()

    def tool(name, result):
        def run(id):
            point()
            log("effects", f"{name} {id}")
            point()
            return result

        return run

    def model(question):
        """After a failure it asks for that call a second time."""
        point()
        start = max(i for i, m in enumerate(question.messages) if m["role"] == "user")
        id, answers = question.messages[start]["content"], question.messages[start:]
        if len(answers) == 1:
            return calls(("look", [id]), ("cancel", [id]))
        if len(answers) == 4:
            for name, result in zip(("look", "cancel"), answers[2:], strict=True):
                if result["content"].startswith("failed"):
                    return calls((name, [id]))
        return f"Finished {id}."

    FileStore.write = write
    host = {
        "model": model,
        "actions": {"look": tool("look", "pending"), "cancel": tool("cancel", 3)},
    }
    journal = folder / "run.db"
    agent = bdi.resume(journal, **host) if journal.exists() else shop().start(journal, **host)
    agent.step()
    while True:
        agent.wait()
        heard = [m for m in agent.conversations[0]["messages"] if m["role"] == "user"]
        if agent.pending:
            agent.approve(agent.pending[0])
        elif len(heard) < len(ORDERS):
            agent.say(ORDERS[len(heard)])
            log("taken", ORDERS[len(heard)])
        else:
            return agent.detach()


def in_child(folder, fatal):
    if not (pid := os.fork()):
        try:
            hold(folder, fatal)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    shop().start().say("Loads all that a child needs.")
    for fatal in itertools.count(1):
        (folder := Path(sys.argv[1], str(fatal))).mkdir()
        if (status := in_child(folder, fatal)) == 0:
            break
        assert status == -signal.SIGKILL and in_child(folder, 0) == 0, fatal
