"""Measures OpScope's profiler against cudnn-frontend's autotune and PyTorch, on a GPU. See docs/figures.md."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Nearly all of their configs are compiled at run time.
COMPILING = ("norm", "fused", "scale_bias", "matmul")


class Suite:
    def __init__(self, programs: Path, scratch: Path) -> None:
        self.programs = programs
        self.scratch = scratch

    def call(self, cache: str, program: str, *arguments: str) -> tuple[str, float]:
        """Its output and its wall time. A cache that has not been named before is empty, NVRTC's own included."""
        folder = self.scratch / cache
        caches = {"OPSCOPE_CACHE": str(folder / "opscope"), "CUDA_CACHE_PATH": str(folder / "cuda")}
        start = time.monotonic()
        command = [str(self.programs / program), *arguments]
        done = subprocess.run(command, env=os.environ | caches, stdout=subprocess.PIPE, text=True, timeout=300)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} exited with {done.returncode}")
        return done.stdout, time.monotonic() - start

    def opscope(self, cache: str, *arguments: str) -> Json:
        text, seconds = self.call(cache, "opscope", *arguments, "--json", "--time-limit", "60")
        answer = json.loads(text)
        return {**answer["runs"][0], "configs": {row["tag"]: row for row in answer["configs"]}, "wall": seconds}

    def measure(self, file: str, advice_budget: float) -> Json:
        name = Path(file).stem
        first = self.opscope(name, "bench", file, "--budget", "10", "-o", str(self.scratch / f"{name}.results"))
        # Not before, or it alone would pay for reading the libraries from the disk.
        choice, frontend_seconds = self.call(f"{name}-frontend", "opscope-frontend-peer", file)
        # A second process, in which the two choices are timed in turn with each other.
        choices = ("--config", first["fastest"], "--config", choice.strip())
        second = self.opscope(
            name,
            "advise",
            file,
            *choices,
            "--search",
            "none",
            "--no-kernels",
            "--budget",
            str(advice_budget),
            "-o",
            str(self.scratch / f"{name}-advice.results"),
        )
        traced = [row for row in first["configs"].values() if "span_us" in row]
        result = {
            "name": name,
            "default": first["default_us"],
            "best": first["fastest_us"],
            "tag": first["fastest"],
            "again": second["configs"][first["fastest"]]["median_us"],
            "autotune": second["configs"][choice.strip()]["median_us"],
            "autotune_tag": choice.strip(),
            "spans": [(row["median_us"], row["span_us"]) for row in traced],
            "span": first["configs"][first["fastest"]].get("span_us"),
            "timed": sum(row["status"] == "timed" for row in first["configs"].values()),
            "wrong": {tag: row["check"]["error"] for tag, row in first["configs"].items() if row["status"] == "wrong"},
            "tolerance_used": max(
                r["check"]["tolerance_used"] for r in first["configs"].values() if r["status"] == "timed"
            ),
            "seconds": first["wall"],
            "check_seconds": first["check_seconds"],
            "caveats": first["caveats"] + second["caveats"],
            "advice": next((one for one in second["advice"] if one["gains"] and not one["lower_precision"]), None),
            "converting": min(
                [one["converting_us"] for one in second["advice"] if one["gains"] and not one["lower_precision"]],
                default=None,
            ),
        }
        if any(word in name for word in COMPILING):
            result["ranking"] = self.rank(file, frontend_seconds)
        return result

    def rank(self, file: str, frontend_seconds: float) -> Json:
        """Seconds to rank the heuristics' configs. Short runs vary by a tenth, so they are medians of three."""
        ranking = ("bench", file, "--search", "heuristics", "--no-check", "--no-kernels")
        runs = []
        for turn in range(3 if frontend_seconds < 8 else 1):
            cache = f"{Path(file).stem}-{turn}"
            frontend = self.call(f"{cache}-frontend", "opscope-frontend-peer", file)[1] if turn else frontend_seconds
            cold, warm = (self.opscope(cache, *ranking) for _ in range(2))
            longest = max(row.get("build_seconds") or 0 for row in cold["configs"].values())
            runs.append({"frontend": frontend, "longest": longest, "cold": cold["wall"], "warm": warm["wall"]})
        return {key: statistics.median(run[key] for run in runs) for key in runs[0]}

    def hunt(self, file: str) -> Json:
        """Searches until the knobs run out, since the wrong configs are far from the leaders."""
        run = self.opscope(Path(file).stem, "bench", file, "--budget", "60", "--no-kernels")
        return {tag: row["check"]["error"] for tag, row in run["configs"].items() if row["status"] == "wrong"}

    def time_choice(self, file: str, tag: str) -> float:
        run = self.opscope(Path(file).stem, "bench", file, "--config", tag, "--no-kernels", "--no-check")
        return float(run["configs"][tag]["median_us"])


def within(time_us: float, other: float, share: float, floor: float) -> bool:
    return time_us - other <= max(share * other, floor)


def print_table(headings: str, rows: list[list[Any]]) -> None:
    print(f"\n| {headings} |\n| --- |{' ---: |' * headings.count('|')}")
    for row in rows:
        cells = ["" if c is None else f"{c:.{1 if c < 1000 else 0}f}" if isinstance(c, float) else str(c) for c in row]
        print("|", " | ".join(cells), "|")


def report(results: list[Json]) -> bool:
    """Prints the tables and the verdicts, and says whether every goal is met."""
    for r in results:
        r["changed"] = r["advice"]["after_us"] if r["advice"] else None
    print_table(
        "Workload | Timed | Default | Best | CUPTI | Second | Autotune | Third | PyTorch | Changed | Converting",
        [
            [r[key] for key in "name timed default best span again autotune third pytorch changed converting".split()]
            for r in results
        ],
    )
    ranked = {r["name"]: r["ranking"] for r in results if "ranking" in r}
    total = {key: sum(s[key] for s in ranked.values()) for key in ("frontend", "longest", "cold", "warm")}
    print_table(
        "Workload | Frontend, s | Longest compile, s | Cold, s | Share | Warm, s | Share",
        [
            [
                name,
                f"{s['frontend']:.2f}",
                f"{s['longest']:.2f}",
                f"{s['cold']:.2f}",
                f"{s['cold'] / s['frontend']:.2f}",
                f"{s['warm']:.2f}",
                f"{s['warm'] / s['frontend']:.2f}",
            ]
            for name, s in (ranked | {"All": total} if ranked else {}).items()
        ],
    )
    print()
    for r in results:
        notes = [r["advice"]["title"]] if r["advice"] else []
        notes += [f"wrong: {tag} ({error:.0%})" for tag, error in r["wrong"].items() if isinstance(error, float)]
        notes += [f"wrong: {tag}" for tag, error in r["wrong"].items() if not isinstance(error, float)]
        if notes + r["caveats"]:
            print(f"{r['name']}: {'; '.join(notes + sorted(set(r['caveats'])))}")
    gain = {
        key: statistics.geometric_mean(r["default"] / min(r["best"], r[key] or r["best"]) for r in results)
        for key in ("best", "changed", "converting")
    }
    print(
        f"\nOver the default: {gain['best']:.3f}x best, {gain['changed']:.3f}x changed, {gain['converting']:.3f}x converting"
    )
    print(f"Right configs used up to {max(r['tolerance_used'] for r in results):.0%} of their tolerance")
    print(f"Checking took {statistics.median(r['check_seconds'] for r in results):.1f} s of a run (median)")
    print(f"The longest 10 s run took {max(r['seconds'] for r in results):.1f} s\n")

    # No number of workers shortens one compile. Where that alone is over the half, only the rest can be halved.
    floors = {name: s["longest"] if s["longest"] > s["frontend"] / 2 else 0 for name, s in ranked.items()}
    half = "Half of the frontend's time"
    exceptions = {
        half: "".join(
            f". It is out of reach for {name}, where one compile takes {floor / ranked[name]['frontend']:.2f} of it: "
            "only the rest is judged there"
            for name, floor in floors.items()
            if floor
        )
    }
    known = {f"eng1_k24={value}" for value in (25, 26, 31)}
    misses = {
        "As fast as autotune": [r["name"] for r in results if not within(r["again"], r["autotune"], 0.03, 1)],
        "As fast as PyTorch": [
            r["name"] for r in results if r["pytorch"] and not within(r["third"], r["pytorch"], 0.03, 1)
        ],
        "1.25x with advice": [] if gain["changed"] >= 1.25 else ["the mean"],
        "Agrees with CUPTI": [
            r["name"] for r in results if not r["spans"] or not all(within(max(p), min(p), 0.05, 4) for p in r["spans"])
        ],
        "Two runs agree": [
            r["name"] for r in results if not within(max(r["best"], r["again"]), min(r["best"], r["again"]), 0.03, 1)
        ],
        half: [name for name, s in ranked.items() if s["cold"] - floors[name] > (s["frontend"] - floors[name]) / 2],
        "A fifth with a warm cache": [name for name, s in ranked.items() if s["warm"] > s["frontend"] / 5],
        "Finds the wrong configs": [
            r["name"] for r in results if r["name"] == "sdpa_causal" and known - set(r["wrong"])
        ],
    }
    for goal, names in misses.items():
        print(f"{goal}: {'NO, ' + ', '.join(names) if names else 'yes'}{exceptions.get(goal, '')}")
    return not any(misses.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=sorted(map(str, Path(__file__).parent.glob("workloads/*.json"))))
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="the folder of OpScope's programs")
    parser.add_argument("--advice-budget", type=float, default=12, help="seconds for each graph's rewrites")
    parser.add_argument("--record", type=Path, help="keeps each workload's figures, and skips those that it holds")
    parser.add_argument("--keep", type=Path, help="a folder to copy each run's results into")
    options = parser.parse_args()

    recorded = json.loads(options.record.read_text()) if options.record and options.record.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options.programs, Path(scratch))
        for file in options.files:
            name = Path(file).stem
            if name in recorded:
                continue
            print(file, file=sys.stderr, flush=True)
            recorded[name] = suite.measure(file, options.advice_budget)
            if name == "sdpa_causal":
                recorded[name]["wrong"] |= suite.hunt(file)
            for results in Path(scratch).glob(f"{name}*.results") if options.keep else []:
                shutil.copy(results, options.keep)
            if options.record:
                draft = options.record.with_suffix(".partial")
                draft.write_text(json.dumps(recorded))
                draft.replace(options.record)
        # Never from the record, so that PyTorch and OpScope's choices are always timed side by side.
        third = [suite.time_choice(file, recorded[Path(file).stem]["tag"]) for file in options.files]
    import torch_peer  # Only now, since PyTorch keeps its hold on the GPU.

    for file, time_us in zip(options.files, third, strict=True):
        recorded[Path(file).stem] |= {"third": time_us, "pytorch": torch_peer.measure(options.programs, file)}
    return 0 if report([recorded[Path(file).stem] for file in options.files]) else 1


if __name__ == "__main__":
    sys.exit(main())
