"""Real engines and runtimes. `make test` installs what they need."""

import os
from functools import cache

from otp_bisect.builds.runtime import Request
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.conda import CondaBuilder
from otp_bisect.host.engine import open_engine

BASE_IMAGE = os.environ.get("OTP_BISECT_BASE_IMAGE", "otp-bisect-base:bookworm")
SETTINGS = BuildSettings(base_image=BASE_IMAGE)


@cache
def released(version, engine="native"):
    """A release from conda-forge, such as "21.3"."""
    return CondaBuilder(SETTINGS, open_engine(engine)).build(Request(version))
