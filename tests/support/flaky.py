"""A workload for `make_history` in which some runs go wrong, the same ones in every test run."""

from .histories import RUN_COMMAND

TROUBLES = {
    "crashed": "exit 139",
    "timed_out": "sleep 60",
    "collapsed": """echo '{"throughput": 100}'; exit""",
}


def sometimes(folder, percent, action, where="true", otherwise=RUN_COMMAND):
    """`where` is a shell condition. The first run, GOOD's trial, is always spared."""
    counter = folder / "runs"
    return (
        f"echo >> {counter}; n=$(wc -l < {counter}); dice=$(echo $n | md5sum | cut -c1-6); "
        f"if {where} && [ $n -gt 1 ] && [ $((0x$dice % 100)) -lt {percent} ]; then {action}; fi; "
        f"{otherwise}"
    )


def since(number):
    """True from the commit that has a factor of this number on."""
    return f'test -e "$OTP_PREFIX/factor_{number}.c"'


def printing(before, after, number=3):
    """One output up to that commit, and another from it on."""
    return f"if {since(number)}; then echo '{after}'; else echo '{before}'; fi"
