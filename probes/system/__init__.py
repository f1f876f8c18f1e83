"""Probes that watch from outside the VM: sar, vmstat, bpftrace, perf and strace."""
