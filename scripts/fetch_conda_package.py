"""Unpacks one conda-forge package, without its dependencies, on a machine that has no conda.

Usage: fetch_conda_package.py NAME=VERSION FOLDER
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def fetch(spec: str, folder: Path) -> None:
    name = spec.partition("=")[0]
    # The cache is on the same file system, so that files can be hard-linked, and is gone afterwards.
    with tempfile.TemporaryDirectory(dir=folder.parent) as cache:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=Path(cache)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        wanted = [record for record in records if record.name.normalized == name]
        await rattler.install(wanted, target_prefix=folder, cache_dir=Path(cache), show_progress=False)


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        asyncio.run(fetch(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no other base
        print(f"{sys.argv[1]}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    # rattler's threads can crash an interpreter that is shutting down, which would turn success into failure.
    os._exit(main())
