import subprocess

import pytest

from otp_bisect.workloads.prepare.beams import releases_that_load
from support.real import released

pytestmark = [pytest.mark.real, pytest.mark.slow]

VERSIONS = ("21.3", "22.3.4", "23.3.4", "24.3.4", "25.3.2", "26.2.5", "27.3", "28.0", "29.0.1")
MODULES = ("erl_pp", "erl_tar", "sofs", "zip")  # Enough code to use what a large program does.
LOAD = """
    Loads = fun(File) ->
        {ok, Code} = file:read_file(File),
        is_reference(erlang:prepare_loading(list_to_atom(filename:basename(File, ".beam")), Code))
    end,
    halt(case lists:all(Loads, init:get_plain_arguments()) of true -> 0; false -> 7 end).
"""


@pytest.mark.parametrize("compiler", VERSIONS)
def test_the_real_loaders_agree(compiler):
    (ebin,) = released(compiler).prefix.glob("lib/erlang/lib/stdlib-*/ebin")
    beams = [ebin / f"{module}.beam" for module in MODULES]
    expected = releases_that_load(beam.read_bytes() for beam in beams)
    assert expected.start == int(compiler[:2])
    # An older release may load it, but is not safe to run it on.
    for version in VERSIONS[VERSIONS.index(compiler) :]:
        erl = [released(version).bin / "erl", "-noshell", "-eval", LOAD, "-extra", *beams]
        status = subprocess.run(erl, capture_output=True).returncode
        assert status == (0 if int(version[:2]) in expected else 7), version
