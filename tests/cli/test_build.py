from pathlib import Path

from support.repositories import Scratchpad


def test_build_reuses_a_commands_runtime_only_with_a_key(otp_bisect, tmp_path):
    Scratchpad(tmp_path / "otp").commit({})
    config = f"""repo = "{tmp_path}/otp"\nengine = "native"\nbuild-command = "echo >> builds"\n"""

    def builds_after_two(*options):
        Path("builds").write_text("")
        for _ in range(2):
            assert otp_bisect("build", "master", *options).status == 0
        return len(Path("builds").read_text())

    Path("otp-bisect.toml").write_text(config)
    assert builds_after_two() == 2
    assert builds_after_two("--build-key", "gcc 12") == 1
    Path("otp-bisect.toml").write_text(f'{config}build-key = "gcc 12"')
    assert builds_after_two() == 0
    assert builds_after_two("--build-command", "echo >>builds") == 2


def test_a_key_needs_a_command(otp_bisect):
    ran = otp_bisect("build", "master", "--build-key", "v1")
    assert ran.status == 2
    assert "without --build-command" in ran.err


def test_a_failing_builds_colours_are_not_shown(otp_bisect, tmp_path):
    repo = Scratchpad(tmp_path / "otp")
    repo.commit({})
    command = r"printf '\033[1ma.c:1:\033[0m error: \033[31moops\033[0m\n'; false"
    ran = otp_bisect(
        "build", "master", "--repo", repo.path, "--engine=native", "--build-command", command
    )
    assert "  | a.c:1: error: oops\n" in ran.err
