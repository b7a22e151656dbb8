#!/usr/bin/env bats
# Hosts that allow less. Each lack is staged in a namespace of the test's own.

load common

setup() {
	need_root
}

# with_btf FILE COMMAND...
with_btf() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount --bind "$0" /sys/kernel/btf/vmlinux && exec "$@"' "$@"
}

without_tracepoint() {
	local btf=$BATS_TEST_TMPDIR/btf
	LC_ALL=C sed "s/btf_trace_$1\x00/xxx_trace_$1\x00/" /sys/kernel/btf/vmlinux >"$btf"
	with_btf "$btf" "${@:2}"
}

@test "without privilege there is one message with the fix" {
	refuses 1 "sudo" as_nobody ktoll summary -d 1
	refuses 1 "sudo" as_nobody ktoll profile -d 1
	run -1 as_nobody ktoll doctor
	[[ $output == *"tracing   failed"*"CAP_BPF"* ]]
}

@test "without privilege a command is still sampled, if the kernel allows any of it" {
	run --separate-stderr as_nobody ktoll profile --format folded -- ktoll-load spin 0.5
	if [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 2 ] && [ "$status" = 1 ]; then
		# shellcheck disable=SC2154
		[[ $stderr == *perf_event_paranoid* ]]
	else
		[ "$status" = 0 ]
		[[ $output == *"main;run;step_spin;spin_leaf "* ]]
	fi
}

@test "CAP_BPF and CAP_PERFMON are enough" {
	as_nobody --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
		ktoll summary --json -- ktoll-load item 5x |
		holds '[.[0].rows[] | select(.name == "aio_poll_complete_work").count] | add == 5'
}

@test "no BTF" {
	refuses 1 "CONFIG_DEBUG_INFO_BTF" \
		unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec ktoll report -d 1'
}

@test "BTF that is newer than libbpf" {
	btf=$BATS_TEST_TMPDIR/btf
	cat /sys/kernel/btf/vmlinux >"$btf"
	# The kind is the last byte of the first type's second word, after the header.
	printf '\037' | dd of="$btf" bs=1 seek=$(($(od -An -tu4 -j4 -N4 "$btf") + 7)) conv=notrunc
	refuses 1 "newer libbpf" with_btf "$btf" ktoll report -d 1
}

@test "a missing vital tracepoint is named" {
	refuses 1 "lacks the softirq_entry tracepoint" without_tracepoint softirq_entry ktoll report -d 1
}

@test "a missing optional tracepoint drops its feature and says so" {
	without_tracepoint softirq_raise ktoll report --json -n NET_RX -- ktoll-load udp 100x |
		holds '.[0] | (.notes[] | contains("softirq_raise")) and
			([.rows[].count] | add >= 100) and all(.rows[].wait; .count == 0 and .max_ns == null)'
}

@test "in a pid namespace, threads outside it have no pid" {
	unshare -pf --mount-proc ktoll top --json -- ktoll-load spin 0.3 |
		holds '.[0].tasks | (map(select(.pid) | [.pid, .comm]) | sort) == [[1, "ktoll"], [2, "spin"]]
			and any(.pid == null)'
}

@test "doctor finds tracing in order" {
	ktoll doctor --json | holds '.[0].checks[0] | .check == "tracing" and .status == "ok"'
}

@test "nothing stays attached or mounted" {
	mounts=$(cat /proc/self/mounts)
	run timeout -s KILL 1.5 ktoll summary
	[ "$(cat /proc/self/mounts)" = "$mounts" ]
	for _ in $(seq 50); do
		PATH=$PATH:/usr/sbin run -0 bpftool prog list
		[[ $output == *" kt_"* ]] || return 0
		sleep 0.1
	done
	false
}
