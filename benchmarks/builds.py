"""Time each kind of build against OTP's documented build, in one run, from an empty cache.

python benchmarks/builds.py [VERSION] [--engine docker] [--base-image IMAGE]
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from otp_source import (
    CHECKSUMS,
    Edit,
    Repository,
    add_c_function,
    add_configure_check,
    add_declaration,
    add_definition,
    add_function,
    append,
)

from otp_bisect.builds.repository.source import open_source
from otp_bisect.builds.runtime import Request, Runtime, Unbuildable
from otp_bisect.builds.settings import DEFAULT_BASE_IMAGE, BuildSettings
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.builds.toolchain import autoconf
from otp_bisect.builds.toolchain.images import toolchain_image
from otp_bisect.builds.toolchain.toolchain import Toolchain
from otp_bisect.host.engine import open_engine

HEADER = "erts/emulator/beam/sys.h"
COMPILER = "lib/compiler/src/v3_core.erl"


def rows(version: str) -> list[tuple[str, str, dict[str, Edit]]]:
    """Each commit follows the one before, with the share of the documented time it may take."""
    configure = "erts/configure.in" if version == "23.2.6" else "erts/configure.ac"
    most_steps = {
        configure: add_configure_check("pipe2"),
        HEADER: add_definition("erts_first"),
        COMPILER: add_function("first"),
    }
    unused = {
        "lib/stdlib/test/lists_SUITE.erl": append("%% A test."),
        "lib/ssl/src/ssl.erl": add_function("unused"),
        "HOWTO/INSTALL.md": append("A sentence."),
    }
    return [
        ("Configure input, a common header and the compiler", "0.27", most_steps),
        ("A header that everything includes", "0.20", {HEADER: add_definition("erts_second")}),
        ("There, a declaration that nothing uses", "", {HEADER: add_declaration("erts_unused")}),
        ("One emulator C file", "0.03", {"erts/emulator/beam/bif.c": add_c_function("erts_third")}),
        ("One stdlib module", "0.03", {"lib/stdlib/src/lists.erl": add_function("fourth")}),
        ("The compiler", "0.10", {COMPILER: add_function("fifth")}),
        ("Docs, tests, an unused application", "no build", unused),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", nargs="?", default="23.2.6", choices=CHECKSUMS)
    parser.add_argument("--engine", default="auto")
    parser.add_argument(
        "--base-image", default=os.environ.get("OTP_BISECT_BASE_IMAGE", DEFAULT_BASE_IMAGE)
    )
    arguments = parser.parse_args()
    engine = open_engine(arguments.engine)
    settings = BuildSettings(base_image=arguments.base_image)
    with tempfile.TemporaryDirectory() as folder:
        repository = Repository(Path(folder, "otp.git"), arguments.version)
        toolchain_image(engine, settings)
        os.environ["OTP_BISECT_CACHE"] = f"{folder}/cache"
        source = open_source(str(repository.path))
        # Like the image, these are set up once, and would count against the documented build.
        toolchain = Toolchain(settings, engine)
        toolchain.describe()
        version = autoconf.wanted_version(source.git, repository.root)
        if version and version not in toolchain.autoconf_versions:
            autoconf.install(version)

        def timed(revision: str, chosen: BuildSettings = settings) -> tuple[Runtime, float]:
            started = time.monotonic()
            runtime = open_builder(chosen, engine, source).build(Request(revision))
            return runtime, time.monotonic() - started

        _, documented = timed(repository.root, replace(settings, builder="documented"))
        print(f"| OTP {arguments.version}, {engine.name} | Seconds | Share | Target |")
        print(f"|---|---|---|---|\n| The documented build | {documented:.0f} | 1 | |", flush=True)

        def report(name: str, target: str, revision: str) -> Runtime:
            runtime, seconds = timed(revision)
            assert runtime.method == "fast", runtime.notes
            share = "no build" if runtime.cached else f"{seconds / documented:.3f}"
            print(f"| {name} | {seconds:.1f} | {share} | {target} |", flush=True)
            return runtime

        tip = repository.root
        report("Cold, empty cache", "0.33", tip)
        for name, target, edits in rows(arguments.version):
            tip = repository.commit(name, edits, tip)
            report(name, target, tip)
        prefix = report("Already cached", "1 s", repository.root).prefix
        size = sum(path.lstat().st_size for path in prefix.rglob("*"))
        print(f"\nA cached runtime takes {size / 1e6:.0f} MB (target: 60).")


if __name__ == "__main__":
    try:
        main()
    except Unbuildable as failure:  # Its log goes with the temporary cache.
        raise SystemExit(f"{failure}\n{failure.output}") from failure
