from otp_bisect.cli.output.terminal import show_rows


def test_rows_are_aligned_and_not_wrapped_beside_an_empty_column(capsys):
    show_rows([("conda:27", "5", ""), ("conda:27 +t 200000", "1,000", "")], right=[1])
    assert capsys.readouterr().out.splitlines() == [
        "  conda:27                5",
        "  conda:27 +t 200000  1,000",
    ]
