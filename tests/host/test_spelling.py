from otp_bisect.host.spelling import close_matches, closest, did_you_mean, unknown_name_hint

KNOWN = ["beam", "beam-deep", "perf"]


def test_only_a_close_name_is_suggested():
    assert did_you_mean("bean", KNOWN) == "did you mean beam?"
    assert did_you_mean("xyz", KNOWN) == ""


def test_a_far_name_is_given_on_request():
    assert close_matches("pxyz", KNOWN) == []
    assert close_matches("pxyz", KNOWN, however_far=True)[0] == "perf"
    assert closest("PXYZ", KNOWN) == "perf"


def test_a_hint_falls_back_on_the_whole_list():
    assert unknown_name_hint("pref", KNOWN) == "did you mean perf?"
    assert unknown_name_hint("xyz", KNOWN) == "choose from beam, beam-deep, perf"
    assert unknown_name_hint("xyz", []) == "there are none"
