import bdi
from tests.plant.examples import host, program


def test_the_agent_makes_the_switches_of_epanet_s_own_controls_and_replays(tmp_path):
    net1, journal = host("water"), tmp_path / "water.db"
    with program("water/water.bdi").start(journal=journal, durability="batch") as agent:
        ours = net1.simulate(agent)
        assert agent.now == 168 * 3600
    theirs = net1.simulate()

    assert len(theirs) == 13
    assert [on for _, on in ours] == [on for _, on in theirs]
    assert max(abs(at - due) for (at, _), (due, _) in zip(ours, theirs, strict=True)) <= 200
    assert bdi.replay(journal).ok


def test_a_silent_gauge_stops_the_pump():
    with program("water/water.bdi").start() as agent:
        assert agent.step(at=0, sense=[("level", 105)]).outputs == [("pump", True)]
        assert agent.step(at=299).outputs == []
        assert agent.step(at=300).outputs == [("pump", False)]
