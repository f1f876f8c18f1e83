"""Findings that name a function or a pass of the compiler."""

import pytest

from otp_bisect.probes.findings import source_terms
from otp_bisect.probes.findings.frames import enclosing, source_name
from support.losses import found, ids, sampled, tabled, timed


def by_perf(good, bad, seconds=(1, 2)):
    return found([*timed(seconds[0]), *sampled(**good)], [*timed(seconds[1]), *sampled(**bad)])


def by_tracing(good, bad, **more):
    """From {function: (calls, seconds)}. Those of `ets` are BIFs."""

    def side(functions, reductions):
        rows = [
            [name, "bif" if name.startswith("ets:") else "erlang", calls, own, own + calls * 2e-7]
            for name, (calls, own) in functions.items()
        ]
        seconds = sum(own for _, own in functions.values())
        return [*timed(seconds, reductions=reductions), *tabled("beam-calls.functions", rows)]

    calls = [sum(calls for calls, _ in functions.values()) for functions in (good, bad)]
    callers = tabled("beam-callers.callers", more.get("callers", []), 1)
    return found(side(good, calls[0]), [*side(bad, more.get("reductions", calls[1])), *callers])


def test_a_function_needs_enough_samples():
    assert by_perf({"erts_hash": 1, "rest": 9}, {"erts_hash": 5, "rest": 4}) == []
    (finding,) = by_perf({"erts_hash": 100, "rest": 900}, {"erts_hash": 550, "rest": 450})
    assert finding.summary.startswith("CPU time in erts_hash rose from 100 ms to 1.1 s per call.")
    assert finding.c_functions == source_terms([finding]) == ["erts_hash"]


@pytest.mark.parametrize(
    ("caller", "said"),
    [
        ("mine:run/0", "erts_hash, called from mine:run/0, rose"),
        ("otp_bisect_eval:f/0", "erts_hash rose"),
    ],
)
def test_a_caller_is_named_unless_it_only_starts_the_workload(caller, said):
    stack = f"{caller};erts_hash"
    (finding,) = by_perf({stack: 100, "rest": 900}, {stack: 550, "rest": 450})
    assert said in finding.summary


def test_a_function_whose_share_fell_can_still_be_the_cause():
    (finding,) = by_perf({"erts_hash": 9500, "rest": 500}, {"erts_hash": 9000, "rest": 1000})
    assert finding.c_functions == ["erts_hash"]


@pytest.mark.parametrize("new", ["binary_copy_2", "something_else"])
def test_a_renamed_function_is_not_taken_for_a_new_one(new):
    good = {"do_binary_copy": 5000, "sweep_off_heap": 1000, "rest": 4000}
    bad = {new: 5000, "sweep_off_heap": 4000, "rest": 4000}
    (finding,) = by_perf(good, bad, (1, 1.3))
    assert (finding.c_functions, finding.share) == (["sweep_off_heap"], 1)


def test_a_renamed_function_that_got_slower_is_set_against_its_old_self():
    good, bad = {"do_binary_copy": 5000, "rest": 5000}, {"binary_copy_2": 15000, "rest": 5000}
    said = "binary_copy_2 (formerly do_binary_copy) rose from 500 ms to 1.5 s"
    assert said in by_perf(good, bad)[0].summary


def test_inlining_moves_no_blame():
    apart, inlined = {"caller": 1000, "callee": 4000}, {"caller": 5000}
    for good, bad in ((apart, inlined), (inlined, apart)):
        findings = by_perf({**good, "[libc]": 5000}, {**bad, "[libc]": 8000}, (1, 1.3))
        assert findings == []


def test_code_that_only_the_jit_names_is_not_new():
    good, bad = {"process_main": 9000, "rest": 1000}, {"lists:sort/1": 19000, "rest": 1000}
    assert by_perf(good, bad) == []


def test_a_million_calls_are_laid_to_the_code_that_asks_for_them():
    def side(times):
        return {
            "gen_server:loop/7": (6 * times, 3e-7 * times),
            "application:'-start/2-fun-0-'/3": (times, 1e-7 * times),
            "application:start/2": (times, 1e-7 * times),
            "mine:run/0": (50, 1e-5),
        }

    callers = [["application:start/2", "mine:'-run/0-lc$^0/1-0-'/1", 9]]
    (finding,) = by_tracing(side(100), side(500000), callers=callers)
    assert finding.id == "calls-grew"
    said = "application:start/2 rose from 200 to 1,000,000 per call; it is called from mine:run/0"
    assert said in finding.summary
    assert finding.modules == ["application", "gen_server"]
    assert by_tracing(side(100), side(500000), reductions=850) == []


def test_a_slower_bif_is_named_and_the_cheap_calls_beside_it_are_not():
    good = {"ets:select/2": (200, 0.01), "mine:step/1": (1000, 0.001)}
    bad = {"ets:select/2": (200, 1.0), "mine:step/1": (9000, 0.002)}
    (finding,) = by_tracing(good, bad)
    assert finding.summary.startswith("The time in the BIF ets:select/2 rose from 1")
    assert (finding.functions, finding.share) == (["ets:select/2"], 1)


@pytest.mark.parametrize(("inflated", "expected"), [(1, ["function-slower"]), (80, [])])
def test_times_that_are_mostly_the_tracers_own_name_no_function(inflated, expected):
    def side(seconds):
        own = {"gen:do_call/4": seconds - 0.5, "gen:call/4": 0.5}
        rows = [[name, "erlang", 300000, s * inflated, s * inflated] for name, s in own.items()]
        return [*timed(seconds), *tabled("beam-calls.functions", rows)]

    assert ids(found(side(1), side(2))) == expected


def test_new_passes_are_charged_only_what_they_add_to_the_old_ones():
    def side(seconds, **passes):
        rows = [[name, 1, spent] for name, spent in passes.items()]
        return [*timed(seconds), *tabled("beam-calls.passes", rows)]

    good = side(1, v3_core=0.4, v3_codegen=0.6)
    bad = side(2, v3_core=0.4, beam_ssa_opt=0.9, beam_ssa_pre_codegen=0.6, beam_ssa_bsm=0.1)
    findings = found(good, bad)
    assert ids(findings) == ["compiler-passes"]
    assert findings[0].modules == ["beam_ssa_opt", "beam_ssa_pre_codegen"]
    assert findings[0].share == 0.95
    assert "v3_codegen: 600 ms to 0 s per call" in findings[0].numbers


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        ("sweep_off_heap.part.3", "sweep_off_heap"),
        ("BeamModuleAssembler::emit_call(int)", "emit_call"),
        ("lists:keyfind/3", "keyfind"),
        ("maps:'-merge_with/3-fun-0-'/2", "merge_with"),
        ("lists:map/2", None),
        ("clear_page_[k]", None),
        ("__memmove_avx_unaligned", None),
        ("[unknown]", None),
    ],
)
def test_source_names(frame, name):
    assert source_name(frame) == name


def test_a_fun_goes_by_its_function():
    assert enclosing("'Elixir.Set':'-member?/2-fun-1-'/3") == "'Elixir.Set':'member?'/2"
