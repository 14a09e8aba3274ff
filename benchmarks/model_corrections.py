"""How many answers the experts accept: at once, after corrections, and after blind retries.

Each item gets three attempts. Both ways of going on start from the same rejected first answer;
a blind retry sends the first request again, and draws a new sample.

    python benchmarks/model_corrections.py --model NAME [--model-url URL]
"""

import argparse
import itertools
import random
import sys
from collections import Counter
from pathlib import Path

import bdi
from bdi.models import resolve

ATTEMPTS = 3


def over_the_rating(draw):
    rating = draw.randrange(600, 2000, 10)
    return [("rating", rating), ("wish", rating + draw.randrange(100, 900, 50))]


def one_pump_ready(draw):
    states = ["ready", "leaking", "locked out", "being repaired"]
    draw.shuffle(states)
    names = draw.sample(range(1, 10), len(states))
    return [("pump", f"P{name}", state) for name, state in zip(names, states, strict=True)]


def a_product(draw):
    return [("truck", draw.randrange(3, 20), draw.randrange(15, 100, 5))]


TASKS = {
    "Keep a speed within its rating; the correction states the limit": over_the_rating,
    "Pick the ready pump of four; the correction rules one out": one_pump_ready,
    "Multiply two numbers; the correction says too much or too little": a_product,
}


def verdicts(program, facts, model, most):
    """The verdicts on the first `most` attempts of a new run."""
    records = []
    with program.start(wait_for_answers=True, on_record=records.append) as agent:
        agent.step(at=0, sense=facts)
        for _ in range(most):
            for ask in list(agent.run.asks.values()):
                answer = model().attempt(ask.request).answer(0, ask.id)
                if answer.text is None:
                    sys.exit(f"the model is unavailable: {answer.error}")
                agent.feed(answer)
    return [record.verdict for record in records if record.kind == "verdict"]


def measure(program, items, model):
    accepted = Counter()
    for facts in items:
        corrected = verdicts(program, facts, model, ATTEMPTS)
        first = corrected[0] == "sound"
        retries = (verdicts(program, facts, model, 1) for _ in range(ATTEMPTS - 1))
        accepted.update(first=first, corrected="sound" in corrected)
        accepted.update(blind=first or ["sound"] in retries)
    return accepted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--model-url")
    parser.add_argument("--items", type=int, default=20, help="for each task")
    options = parser.parse_args()
    program = bdi.load(Path(__file__).with_suffix(".bdi"))
    seeds = itertools.count(1)

    def model():
        settings = {"temperature": 0.7, "seed": next(seeds), "max_tokens": 80}
        return resolve(options.model, options.model_url, timeout=300, settings=settings)

    print("| task | items | first attempt | after corrections | after blind retries |")
    print("|---|---|---|---|---|")
    for name, make in TASKS.items():
        draw = random.Random(0)
        got = measure(program, [make(draw) for _ in range(options.items)], model)
        row = name, options.items, got["first"], got["corrected"], got["blind"]
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
