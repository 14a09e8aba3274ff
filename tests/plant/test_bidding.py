from collections import Counter

import bdi
from tests.plant.examples import host, program


def test_every_job_goes_to_the_lowest_bid_and_is_made_once(tmp_path):
    records = []
    shop = program("bidding/shop.bdi")
    with shop.start(journal=tmp_path / "shop.db", on_record=records.append) as agent:
        host("bidding").simulate(agent, jobs=30)
        awarded = {row["j"]: row["s"] for row in agent.query("awarded(j, s)", agent="office")}
        assert len(agent.query("finished(j)", agent="office")) == len(awarded) == 30

    bids = [r.args for r in records if r.kind == "believe" and r.belief == "bid"]
    for job, winner in awarded.items():
        offers = {station: seconds for name, station, seconds in bids if name == job}
        assert len(offers) == 3 and offers[winner] == min(offers.values())
    assert sorted((r.args[0], r.agent) for r in records if r.kind == "call") == sorted(
        awarded.items()
    )
    assert [name for name, _ in Counter(awarded.values()).most_common()] == [
        *("robot", "mill", "lathe")
    ]
    assert bdi.replay(tmp_path / "shop.db").ok


def test_a_job_that_nobody_bids_for_is_offered_again():
    stations = ["lathe.broken", "mill.broken", "robot.broken"]
    with program("bidding/shop.bdi").start() as agent:
        agent.step(at=0, sense=[*stations, ("office.job", "A", 60)])
        agent.step(at=30, retract=["mill.broken"])
        assert not agent.holds('awarded("A", _)', agent="office")
        agent.step(at=70)
        assert agent.holds('awarded("A", "mill")', agent="office")
