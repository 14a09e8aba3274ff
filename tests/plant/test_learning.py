from tests.plant.examples import host, program


def deliver(parcels, seed, credit=None):
    town = host("learning")
    town.traffic.seed(seed)
    courier = program("learning/courier.bdi")
    with courier.start(actions={"ship": town.ship}, seed=seed, credit=credit) as agent:
        return town.simulate(agent, parcels)


def test_it_learns_the_better_plan_and_never_draws_the_unlicensed_one():
    for seed in range(20):
        carriers = deliver(200, seed)
        assert len(carriers) == 200 and "drone" not in carriers
        assert carriers[-50:].count("bike") >= 40, seed


def test_what_it_learned_carries_into_the_next_run(tmp_path):
    deliver(200, 0, tmp_path / "credit.json")
    learned = (tmp_path / "credit.json").read_bytes()
    fresh, taught = [], []
    for seed in range(40):
        (tmp_path / "credit.json").write_bytes(learned)
        fresh += deliver(1, seed)
        taught += deliver(1, seed, tmp_path / "credit.json")
    assert 12 <= fresh.count("bike") <= 28
    assert taught.count("bike") >= 36


def test_the_drone_flies_once_it_is_licensed():
    with program("learning/courier.bdi").start(actions={"ship": lambda carrier: True}) as agent:
        agent.step(at=0, sense=["parcel", "permit"])
        assert agent.holds('arrived("drone", true)')
