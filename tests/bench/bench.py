"""Times stackgen beside Helm, helmfile and `cp -r`, and checks that all give the same values."""

import json
import os
import re
import shutil
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import objects
import yaml
from fleet import Cluster, Layer, generate, write
from timing import peak_mebibytes, row, run, time_once

SIZE = 1000
# At half a second each, helmfile is timed on these and scaled up.
HELMFILE_SAMPLE = 50
CHECKS = ("validate --staged", "diff")

# A timer runs a command once, and returns the seconds that it took.
type Timer = Callable[[], float]


class Bench:
    def __init__(self, root: Path, size: int, runs: int) -> None:
        self.root, self.runs, self.numbers = root, runs, count()
        self.fleet, self.plain, self.remote = root / "fleet", root / "plain", root / "remote.git"
        self.clusters = generate(self.fleet, self.plain, size, self.remote)

    def in_turn(self, *timers: Timer) -> list[float]:
        """Each timer's median, after one round that is not counted. They take turns, since a machine's speed drifts."""
        rounds = [[timer() for timer in timers] for _ in range(self.runs + 1)]
        return [median(times) for times in zip(*rounds[1:], strict=True)]

    def set_aside(self, path: Path) -> None:
        """Not deleted yet: ext4 is slow to create files among inodes that were freed seconds ago."""
        if path.exists():
            path.rename(self.root / f"old-{next(self.numbers)}")
        os.sync()

    def clear_output(self) -> None:
        self.set_aside(self.fleet / "rendered")

    def render(self) -> float:
        self.clear_output()
        return time_once(self.fleet, "stackgen", "render", "--write")

    def copy(self) -> float:
        self.set_aside(self.root / "copy")
        return time_once(self.root, "cp", "-r", "fleet/rendered", "copy")

    def values(self, cluster: Cluster) -> Layer:
        text = (self.fleet / f"rendered/{cluster.name}/stackgen/applicationset.yaml").read_text()
        elements = load(text)["spec"]["generators"][0]["list"]["elements"]
        return {each["addon"]: load(each["patch"]["spec"]["sources"][0]["helm"]["values"]) for each in elements}

    def on_all_cores(self, clusters: list[Cluster], work: Callable[[Cluster], str], read: Callable[[str], Layer]) -> float:
        """Exits unless every result has stackgen's values."""
        start = perf_counter()
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            outputs = list(pool.map(work, clusters))
        seconds = perf_counter() - start
        for cluster, output in zip(clusters, outputs, strict=True):
            if json.dumps(read(output), sort_keys=True) != json.dumps(self.values(cluster), sort_keys=True):
                raise SystemExit(f"{cluster.name} has other values from {work.__name__} than from stackgen")
        return seconds

    def helm(self, cluster: Cluster) -> str:
        return run(self.plain, *helm_command(cluster))

    def helmfile(self, cluster: Cluster) -> str:
        output = self.plain / f"{cluster.name}.out"
        run(self.plain, "helmfile", f"--file={cluster.name}.yaml", "write-values", "--skip-deps", f"--output-file-template={output}")
        return output.read_text()

    def commit(self) -> None:
        run(self.fleet, "git", "add", "--all")
        run(self.fleet, "git", "commit", "--quiet", "--message=Change")

    def change_a_line(self, path: str) -> None:
        file = self.fleet / path
        changed, found = re.subn(r"(replicas|timeout|name|address): .*", rf"\1: {next(self.numbers) + 1000}", file.read_text(), count=1)
        assert found, f"{path} has no line to change"
        file.write_text(changed)

    def checks(self, path: str, *beside: Timer, remembers: bool = True) -> list[float]:
        """Times `validate --staged`, `diff` and then `beside`. Each round is of a new commit that changes one line."""

        def hook() -> float:
            self.change_a_line(path)
            run(self.fleet, "stackgen", "render", "--write")
            run(self.fleet, "git", "add", "--all")
            if not remembers:
                self.set_aside(self.fleet / ".git/stackgen-cache")
            os.sync()
            return time_once(self.fleet, "stackgen", "validate", "--staged")

        def diff() -> float:
            seconds = time_once(self.fleet, "stackgen", "diff")
            assert "No change" not in run(self.fleet, "stackgen", "diff")
            self.commit()
            return seconds

        return self.in_turn(hook, diff, *beside)

    def start_repository(self) -> None:
        run(self.fleet, "git", "init", "--quiet", "--initial-branch=main")
        self.commit()

    def publish_one(self) -> tuple[float, int]:
        """The time to publish one changed cluster, and the number of files in that commit."""
        run(self.root, "git", "init", "--quiet", "--bare", self.remote)
        run(self.fleet, "stackgen", "publish", "--create")

        def publish() -> float:
            self.change_a_line(self.clusters[0].layers()[-1])
            self.commit()
            return time_once(self.fleet, "stackgen", "publish")

        (seconds,) = self.in_turn(publish)
        return seconds, len(run(self.remote, "git", "diff", "--name-only", "deploy~", "deploy").split())


def load(text: str) -> Layer:
    return yaml.load(text, yaml.CSafeLoader)


def helm_command(cluster: Cluster) -> list[str]:
    return ["helm", "template", "values", "./chart", *(f"--values={layer}" for layer in cluster.layers())]


def measure(root: Path, runs: int) -> None:
    bench = Bench(root / "small", SIZE, runs)
    first, sample = bench.clusters[0], bench.clusters[:HELMFILE_SAMPLE]
    full, floor = bench.in_turn(bench.render, bench.copy)
    bench.clear_output()
    row("`render --write`, 1,000 clusters", full, f"{peak_mebibytes(bench.fleet, 'stackgen', 'render', '--write'):.0f} MiB at its peak")
    row("`cp -r` of that output", floor, f"stackgen takes {full / floor:.1f} times as long")
    helm = bench.on_all_cores(bench.clusters, bench.helm, lambda text: json.loads(load(text)["data"]["values"]))
    row("`helm template` for each cluster", helm, f"stackgen is {helm / full:.0f} times as fast")
    for cluster in sample:
        write(bench.plain / f"{cluster.name}.yaml", {"releases": [{"name": "values", "chart": "./chart", "values": cluster.layers()}]})
    helmfile = bench.on_all_cores(sample, bench.helmfile, load) * SIZE / len(sample)
    row("`helmfile write-values` for each cluster", helmfile, f"stackgen is {helmfile / full:.0f} times as fast")
    one, call = bench.in_turn(
        lambda: time_once(bench.fleet, "stackgen", "render", f"--cluster={first.name}"),
        lambda: time_once(bench.plain, *helm_command(first)),
    )
    row("`render --cluster`", one)
    row("one `helm template`", call, f"stackgen is {call / one:.0f} times as fast")

    bench.start_repository()
    own_file = first.layers()[-1]
    # The full render starts without output, so it gets a fleet of its own.
    twin = Bench(root / "twin", SIZE, runs)
    narrow = bench.checks(own_file, twin.render)
    changes = {
        "a line of one cluster": narrow,
        "the same, with nothing remembered": bench.checks(own_file, twin.render, remembers=False),
        "a line of defaults.yaml": bench.checks("defaults.yaml", twin.render),
    }
    for change, (*times, beside) in changes.items():
        for command, seconds in zip(CHECKS, times, strict=True):
            row(f"`{command}`, {change}", seconds, f"{seconds / beside:.2f} of the full render beside it, which took {beside * 1000:.0f} ms")
    bench.clear_output()
    bench.commit()
    seconds, files = bench.publish_one()
    row("`publish` of one changed cluster, to a local repository", seconds, f"{files} of {SIZE * 3:,} files in the commit")

    large = Bench(root / "large", SIZE * 10, min(runs, 3))
    (seconds,) = large.in_turn(large.render)
    large.clear_output()
    peak = peak_mebibytes(large.fleet, "stackgen", "render", "--write")
    row("`render --write`, 10,000 clusters", seconds, f"{seconds / full:.1f} times that of 1,000; {peak:.0f} MiB")
    large.start_repository()
    for command, seconds, small in zip(CHECKS, large.checks(own_file), narrow[: len(CHECKS)], strict=True):
        row(f"`{command}`, a line of one of 10,000 clusters", seconds, f"{seconds / small:.1f} times that of 1,000")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="timed runs of each command")
    parser.add_argument("--objects", action="store_true", help="time only `diff --objects`")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "bin").mkdir()
        shutil.copy(os.environ["STACKGEN"], root / "bin/stackgen")
        (root / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
        os.environ |= {"HOME": folder, "GIT_CONFIG_NOSYSTEM": "1", "PATH": f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        print("| Command | Time | Compared |\n|---|---|---|")
        if not arguments.objects:
            measure(root, arguments.runs)
        objects.measure(root / "objects", SIZE, arguments.runs)


if __name__ == "__main__":
    main()
