import pytest

from otp_bisect.workloads.define.catalog import bundled
from otp_bisect.workloads.define.variables import is_harmless


@pytest.mark.parametrize(
    "setting",
    [
        *("key_count=100000", "wait=1.5s", "heap=4GB", "sizes=1,2,4", "rate=1e6", "AUTH=false"),
        *("ERL_FLAGS=+S4:4", "FOO=+Muacul 0 +sbwt none -kernel net_ticktime 5", "MIX_ENV=prod"),
        *("trust=cacertfile", "EMPTY="),
    ],
)
def test_harmless_values(setting):
    assert is_harmless(*setting.split("=", 1))


@pytest.mark.parametrize(
    "setting",
    [
        *("MYSQL_PWD=123456", "apiKey=5", "DB_PASSWORD=test", "CARD=4000123412341234", "FOO=bar"),
        *("FOO=+hunter2", "ERL_FLAGS=+S 4 -setcookie abc", "ERL_FLAGS=-env A b", "HOST=10.1.2.3"),
    ],
)
def test_values_that_may_be_secrets(setting):
    assert not is_harmless(*setting.split("=", 1))


def test_the_bundled_workloads_stay_readable():
    for definition in bundled().values():
        settings = [*definition.parameters.items(), *definition.container.env.items()]
        assert [setting for setting in settings if not is_harmless(*setting)] == []
