"""EPANET's Net1 for a week, with its own controls deleted and the agent in their place."""

import tempfile
from pathlib import Path

import bdi

wntr = bdi.adapters.require("wntr", extra="water")
EN = wntr.epanet.util.EN

NET1 = Path(wntr.__file__).parent / "library" / "networks" / "Net1.inp"
TANK, PUMP = "2", "9"
WEEK, POLL = 168 * 3600, 60


def simulate(agent=None):
    """The pump's switches as (seconds, on). With no agent, EPANET's own controls make them."""
    net = wntr.epanet.toolkit.ENepanet()
    with tempfile.TemporaryDirectory() as scratch:
        net.ENopen(str(NET1), str(Path(scratch, "report.txt")), "")
        try:
            return list(_switches(net, agent))
        finally:
            net.ENclose()


def _switches(net, agent):
    net.ENsettimeparam(EN.DURATION, WEEK)
    net.ENsettimeparam(EN.HYDSTEP, POLL)
    while agent and net.ENgetcount(EN.CONTROLCOUNT):
        net.ENdeletecontrol(1)
    tank, pump = net.ENgetnodeindex(TANK), net.ENgetlinkindex(PUMP)
    net.ENopenH()
    net.ENinitH(0)
    now, running = 0, bool(net.ENgetlinkvalue(pump, EN.STATUS))
    while True:
        if agent:
            feet = net.ENgetnodevalue(tank, EN.HEAD) - net.ENgetnodevalue(tank, EN.ELEVATION)
            step = agent.step(at=now, sense=[("level", round(feet, 3)), ("running", running)])
            for _, on in step.outputs:  # before the solve, or the switch is a poll late
                net.ENsetlinkvalue(pump, EN.STATUS, on)
        net.ENrunH()
        if bool(net.ENgetlinkvalue(pump, EN.STATUS)) != running:
            running = not running
            yield now, running
        seconds = net.ENnextH()
        if seconds == 0 or (agent and agent.ended):
            break
        now += seconds
    net.ENcloseH()


def _clock(seconds):
    return (
        f"{seconds // 86400}d {seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    )


def main(agent):
    ours, theirs = simulate(agent), simulate()
    agent.close()
    print("\npump  the agent    EPANET's controls")
    for (at, on), (due, _) in zip(ours, theirs, strict=False):
        print(f"{'on' if on else 'off':4}  {_clock(at)}  {_clock(due)}  {at - due:+4} s")
    worst = max((abs(a - b) for (a, _), (b, _) in zip(ours, theirs, strict=False)), default=0)
    print(f"{len(ours)} switches against EPANET's {len(theirs)}, at most {worst} s apart")
