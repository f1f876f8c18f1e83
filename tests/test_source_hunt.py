"""The main job on real source, in Docker, with two builds at once."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.real import BASE_IMAGE

pytestmark = [pytest.mark.real, pytest.mark.alone]


def test_the_commit_that_turned_discarding_on_is_named(otp_history, tmp_path):
    command = [Path(sys.executable).with_name("otp-bisect"), "run", "good", "bad", "-j2"]
    options = ["--engine=docker", f"--base-image={BASE_IMAGE}", "--probes=sar,vmstat,bpftrace"]
    options += ["--no-remedies", "--no-revert-test"]  # Minutes that CI does not have.
    subprocess.run(
        [*command, *options, "--repo", otp_history.path, "--out", tmp_path],
        cwd=tmp_path,
        check=True,
    )
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["verdict"] == "culprit"
    assert [culprit["first_bad"] for culprit in result["culprits"]] == [otp_history.culprit]
    assert "madvise-storm" in [finding["id"] for finding in result["findings"]]
    assert {subject["build"]["method"] for subject in result["subjects"]} == {"fast"}
