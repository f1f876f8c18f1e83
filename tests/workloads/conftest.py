import pytest

from otp_bisect.host.owner import OWNER_VARIABLE, marked_processes, own_mark


@pytest.fixture
def no_process_left():
    before = own_processes()
    yield
    assert own_processes() <= before


def own_processes():
    return {process.pid for process, mark in marked_processes(OWNER_VARIABLE) if mark == own_mark()}
