"""A run on a server, in which this process plays some seats or none."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from madsim.envs.remote import take_seats
from madsim.ipc.client import Link, Message
from madsim.runs import folder
from madsim.runs.copies import verify
from madsim.runs.mirror import Mirror
from madsim.runs.result import About, Episode, Result
from madsim.runs.running import kept_in
from madsim.runs.timeline import Progress
from madsim.scenario.references import name_in
from madsim.simulation.global_random import GlobalRandom


def join(
    link: Link, opening: Message, local: Mapping[str, Any], out: Path | None, progress: Progress
) -> Result:
    """Play the seats in `local` with those behaviours, for as many episodes as the room has."""
    behaviours = ", ".join(dict.fromkeys(map(name_in, local.values())))
    name = f"{opening.get('name') or 'remote'} ({behaviours})"[:200]
    claim = {"control": list(local), "view": "signals", "name": name}
    try:
        with kept_in(out) as (kept, copies):
            welcome = take_seats(link, opening | claim)
            mirror = Mirror(welcome, local)
            verify(mirror.scenario.tree)
            seats = mirror.scenario.resolved()["seats"]
            # Only this process's own seats are copied: a server must not pick files here.
            stored = copies.stored(seats) if copies else {}
            if copies:
                seating = {"seats": stored, "groups": {}}
                mirror.scenario = copies.seated(mirror.scenario, seating)
            result = _play(link, welcome, mirror, seats, progress)
            if kept:
                played = result.about.resolved
                played = played | {"seats": played["seats"] | stored, "seed": result.seed}
                if checksums := welcome.get("checksums"):
                    folder.write_json(kept / folder.SERVERS, checksums)
                folder.describe(kept, played, result.versions)
                folder.conclude(kept, result)
            return result
    except KeyboardInterrupt, SystemExit:
        link.seated = link.seated and not link.may_return  # so the room waits for it a while
        raise
    finally:
        link.close()


def _play(
    link: Link, welcome: Message, mirror: Mirror, seats: Mapping[str, Any], progress: Progress
) -> Result:
    about = About(**welcome["about"])
    count, length = about.resolved["episodes"], about.resolved["steps"]
    results: list[Message] = []
    seconds = 0.0

    def show(step: int) -> None:
        progress(len(results), count, step, length if isinstance(length, int) else None)

    link.on_wait = show
    while not results or results[-1]["episode"] + 1 < count:
        first = not results
        seed = (about.resolved["seed"] or 0) if first and welcome["opener"] else None
        reply = link.request("reset", seed=seed, resume=first)
        begin = time.perf_counter()
        with GlobalRandom() as generators:
            generators.seed(reply["seed"])
            mirror.start(reply)
            while reply["slots"]:
                reply = link.request("step", actions=mirror.act(reply))
                show(reply["step"])
        results.append(link.request("result", finish=True))
        seconds += time.perf_counter() - begin

    # A process that has returned to its seats did not see the run's first episodes.
    earlier = [link.request("result", episode=n) for n in range(results[0]["episode"])]
    results = earlier + results
    about = replace(about, resolved=about.resolved | {"seats": about.resolved["seats"] | seats})
    episodes = [Episode(r["seed"], r["steps"], r["metrics"], r["taken_over"]) for r in results]
    return Result(
        about,
        results[0]["run_seed"],
        seconds,
        episodes,
        results[-1]["players"],
        results[0]["warnings"],
    )
