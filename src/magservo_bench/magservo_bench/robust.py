"""`magservo bench robust`: reaching under disturbance."""

from collections.abc import Sequence
from typing import Any

from magservo_bench.contenders import DEFAULT, Lineup
from magservo_bench.results import Announce, Results
from magservo_bench.scenarios import SCENARIOS, Scenario
from magservo_bench.trials import Contender, falsely_reached, summarise
from magservo_core.rig import Rig

STARTS_A_SEED = 4
COMPARED = (
    "third magnet, re-taught",
    "uniform 5 µT shift",
    "magnet 350 mm away",
    "two chips shifted 40 µT, before",  # dead ones would be unfair: the sensor node marks them
    "board moved, before",
    "offsets drift 0.3 µT",
)


def run(lineup: Lineup, seeds: Sequence[int], announce: Announce) -> Results:
    results, contenders = Results(seeds), lineup.contenders() | lineup.ablations()
    table = results.tables["Default profile"] = {}
    for name, scenario in SCENARIOS.items():
        announce(name)
        table[name] = score(scenario, contenders[DEFAULT], lineup.rig, seeds, STARTS_A_SEED)
    for name in COMPARED:
        announce(f"{name}: every controller")
        results.tables[f"Every controller, one start a seed: {name}"] = {
            entrant: score(SCENARIOS[name], contender, lineup.rig, seeds, 1)
            for entrant, contender in contenders.items()
        }
    return results


def score(
    scenario: Scenario, contender: Contender, rig: Rig, seeds: Sequence[int], starts: int
) -> dict[str, Any]:
    """Successive seeds take successive ones of the 12 starts."""
    runs = [
        scenario.run(contender, rig, seed, (seed * starts + turn) % 12)
        for seed in seeds
        for turn in range(starts)
    ]
    trials = [trial for trial, _ in runs]
    return summarise(trials) | {
        "false reached": sum(falsely_reached(trial, 1.5) for trial in trials),
        "chips right": sum(set(trial.last.masked) == bench.bad_chips for trial, bench in runs),
        "asks background": sum("new background" in trial.last.status for trial in trials),
    }
