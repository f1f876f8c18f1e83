import pytest

from otp_bisect.host.sizes import format_size


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (0, "0 B"),
        (1023, "1023 B"),
        (3482, "3.4 KiB"),
        (1023 << 10, "1,023 KiB"),
        (64 << 20, "64 MiB"),
        (-175e6, "-167 MiB"),
        (2 << 30, "2 GiB"),
    ],
)
def test_a_size_has_about_three_digits(size, text):
    assert format_size(size) == text
