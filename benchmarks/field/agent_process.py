"""`bdi` in a process of its own, measured through /proc, which needs Linux."""

import asyncio
import os
import sys
from pathlib import Path


async def command(*words, **streams):
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bdi", *map(str, words), stdin=asyncio.subprocess.DEVNULL, **streams
    )


async def run_agent(folder, program, wiring, stderr=None):
    """With the usual journal, synced at every step."""
    files = folder / "agent.bdi", folder / "io.toml"
    for file, text in zip(files, (program, wiring), strict=True):
        file.write_text(text, encoding="utf-8")
    flags = "--io", files[1], "--journal", folder / "run.db", "--quiet"
    return await command("run", files[0], *flags, stderr=stderr)


async def stop(agent):
    if agent.returncode is None:
        agent.terminate()
    return await agent.wait()


async def until(test, agent, seconds=60):
    async with asyncio.timeout(seconds):
        while not test():
            if agent.returncode is not None:
                raise RuntimeError(f"the agent has exited with status {agent.returncode}")
            await asyncio.sleep(0.01)


def megabytes(process):
    pages = Path(f"/proc/{process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def load():
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
