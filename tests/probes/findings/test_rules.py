"""Which findings are shown, in what order, and the hints that follow from them."""

import pytest

from otp_bisect.probes.findings import ProbedRun, explain, grown_syscall, source_terms
from otp_bisect.probes.findings.frames import source_name
from otp_bisect.probes.readings import Counter, Readings, Stacks

MIB = 2**20


def calls(tracer="bpftrace", **counts):
    counts["syscalls"] = sum(counts.values())
    counters = {
        f"{tracer}.{name.replace('__', '.')}.calls": Counter(value=count, grows_with_work=True)
        for name, count in counts.items()
    }
    return ProbedRun(Readings(counters=counters))


def levels(values):
    counters = {name: Counter(value=value) for name, value in values.items()}
    return ProbedRun(Readings(counters=counters))


def stacks(folded, name="perf.cpu", title="CPU"):
    return ProbedRun(Readings(stacks={name: Stacks(title=title, folded=folded)}))


def ids(findings):
    return [finding.id for finding in findings]


CALM = [calls(futex=2000, writev=900), stacks({"scheduler;process_main": 1000})]
STORM = [
    calls(futex=9000, writev=900, madvise=8371, madvise__MADV_FREE=8370, madvise__MADV_NORMAL=1),
    stacks({"scheduler;process_main": 600, "scheduler;madvise;zap_pte_range_[k]": 400}),
]
TIDY = [levels({"beam-deep.binaries.garbage": 1000})]
LEAKY = [levels({"beam-deep.binaries.garbage": 90 * MIB})]


def test_a_storm_is_one_finding_without_its_symptoms():
    (finding,) = explain(CALM, STORM)
    assert "madvise calls with MADV_FREE rose from 0 to 8,370" in finding.summary
    assert finding.vm_flags == ["+Muacul 0"]
    assert source_terms(CALM, STORM)[:2] == ["madvise", "MADV_FREE"]


def test_nothing_is_found_in_an_improvement_or_without_readings():
    assert "madvise-storm" not in ids(explain(STORM, CALM))
    assert explain([ProbedRun(Readings())], STORM) == []
    assert explain([], []) == source_terms([], []) == []
    assert grown_syscall([], []) is None


@pytest.mark.parametrize(
    ("metric", "first"),
    [
        ("throughput", "madvise-storm"),
        ("bytes_per_second", "madvise-storm"),
        ("latency_p999", "madvise-storm"),
        ("bpftrace.madvise.calls", "madvise-storm"),
        ("peak_rss", "binary-leak"),
        ("memory_per_connection", "binary-leak"),
        ("memory_per_socket", "binary-leak"),
    ],
)
def test_the_metric_decides_what_comes_first(metric, first):
    cause, aside = explain(CALM + TIDY, STORM + LEAKY, metric=metric)
    assert cause.id == first
    assert aside.summary.startswith(f"Aside from {metric}, ")
    assert aside.vm_flags == []


@pytest.mark.parametrize(("garbage", "found"), [(23, "binary-leak"), (0, "fragmentation")])
def test_carriers_that_garbage_pins_are_the_leaks_doing(garbage, found):
    def side(used, allocated, garbage):
        sizes = {
            "beam.memory.binary": used,
            "beam.binary_alloc.mbc_used": used,
            "beam.binary_alloc.mbc_allocated": allocated,
            "beam.binary_alloc.mbc_unused": allocated - used,
            "beam-deep.binaries.garbage": garbage,
        }
        return [levels({name: size * MIB for name, size in sizes.items()})]

    assert ids(explain(side(1, 15, 0), side(25, 108, garbage))) == [found]


@pytest.mark.parametrize(
    ("garbage", "found"),
    [(58, ["per-process-growth"]), (500, ["idle-process-garbage", "per-process-growth"])],
)
def test_garbage_in_proportion_to_live_data_is_no_finding_of_its_own(garbage, found):
    def side(live, garbage):
        sizes = {"live": live, "live_each": live / 100, "garbage": garbage}
        return [levels({f"beam-deep.processes.{name}": n * MIB for name, n in sizes.items()})]

    assert ids(explain(side(2, 3), side(33, garbage))) == found


def test_a_syscall_that_does_work_goes_before_one_that_waits():
    bad = [calls(futex=90000, writev=9000)]
    (finding,) = explain(CALM, bad)
    assert finding.summary == "Calls of writev rose from 900 to 9,000 a run."
    assert grown_syscall(CALM, bad) == "writev"
    assert source_terms(CALM, bad) == ["writev"]


def test_two_tracers_are_never_compared():
    assert explain([calls("bpftrace", madvise=1)], [calls("strace", madvise=9000)]) == []


def test_callers_of_the_grown_syscall_are_hints():
    way = "scheduler;process_main;erts_free;give_back.isra.0;madvise"
    bad = [*STORM, stacks({way: 90, "aux;other_way;madvise": 1}, "perf.syscall", "madvise calls")]
    assert source_terms(CALM, bad) == ["madvise", "MADV_FREE", "give_back", "erts_free"]


def test_a_function_needs_enough_samples():
    def side(hot, rest):
        return [stacks({"scheduler;erts_hash": hot, "scheduler;process_main": rest})]

    assert explain(side(1, 19), side(5, 15)) == []
    assert ids(explain(side(100, 1900), side(500, 1500))) == ["function-moved"]
    assert source_terms(side(100, 1900), side(500, 1500)) == ["erts_hash"]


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


def test_stalls_that_the_machine_caused_are_no_finding():
    def side(stalled, waited):
        values = {"long_schedule.seconds": stalled, "long_schedule.longest": stalled / 2}
        values["cpu_wait.seconds"] = waited
        counters = {f"beam-deep.{name}": Counter(value=v, unit="s") for name, v in values.items()}
        return [ProbedRun(Readings(counters=counters))]

    assert ids(explain(side(0, 0.01), side(0.8, 0.02))) == ["scheduler-stalls"]
    assert explain(side(0, 0.01), side(0.8, 0.9)) == []


def collecting(seconds, share, count, peak=0, left=0):
    values = {"state.gc.seconds": seconds, "state.gc.share": share, "gc.count": count}
    values |= {"eheap_alloc.sbc_peak": peak * MIB, "eheap_alloc.sbc_allocated": left * MIB}
    return [levels({f"beam.{name}": value for name, value in values.items()})]


@pytest.mark.parametrize(("count", "rarer"), [(60, False), (1500, False), (9000, True)])
def test_rarer_collections_are_advised_only_when_their_number_is_the_trouble(count, rarer):
    (finding,) = explain(collecting(2, 14, 535), collecting(40, 46, count))
    assert ("+hms" in finding.remedy) == rarer


@pytest.mark.parametrize("metric", ["time", "peak_rss"])
def test_a_heap_that_is_gone_by_the_end_is_still_found(metric):
    good = collecting(2, 14, 535, peak=34)
    assert ids(explain(good, collecting(40, 46, 60, peak=690), metric=metric))[0] == "heap-spike"
    assert "heap-spike" not in ids(explain(good, collecting(40, 46, 60, peak=690, left=600)))
