import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("methods", "status"), [(["shutdown", "exit"], 0), (["exit"], 1), (["shutdown"], 0), ([], 0)]
)
def test_the_language_server_leaves_with_the_protocols_status(methods, status):
    messages = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
    messages += [{"method": name} | ({} if name == "exit" else {"id": 1}) for name in methods]
    bodies = [json.dumps({"jsonrpc": "2.0"} | message) for message in messages]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    command = [sys.executable, "-m", "bdi", "lsp"]
    done = subprocess.run(command, input=sent.encode(), capture_output=True, timeout=60)
    assert (done.returncode, done.stderr, b"capabilities" in done.stdout) == (status, b"", True)
