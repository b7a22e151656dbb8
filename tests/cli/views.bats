#!/usr/bin/env bats
# The views, as users run them.
# shellcheck disable=SC2001,SC2016

load common

setup() {
	need_root
}

@test "summary is one page with every part" {
	run -0 --separate-stderr ktoll summary -- ktoll-load mix 1
	[[ $output == "ktoll summary: live, "*"Where the time went"*"Heaviest kernel work"*NET_RX* ]]
	[[ $output == *"Longest single waits"*"What ran inside"*"softirq:NET_RX"*"Who paid"* ]]
	[[ $output != *$'\e'* ]]
	[ "${#lines[@]}" -le 90 ]
}

@test "summary's JSON has the promised fields" {
	ktoll summary --json -- ktoll-load mix 0.5 | holds '
		def holds($keys): length > 0 and all(.[]; $keys - keys == []);
		length == 1 and (.[0] | .schema == 1 and .duration_ns > 5e8 and .lost.total >= 0 and
		(.rows | holds(["class", "name", "cpu", "count", "wall_ns", "self_ns", "max_wall_ns",
			"p50_ns", "p99_ns", "wait"])) and
		([.rows[].wait] | holds(["count", "total_ns", "max_ns", "p50_ns", "p99_ns"])) and
		(.cpus | holds(["cpu", "task_ns", "workqueue_ns", "softirq_ns", "irq_ns", "idle_ns"])) and
		(.tasks | holds(["pid", "tid", "comm", "self_ns", "wait_ns", "toll_ns"])) and
		(.cgroups | holds(["path", "self_ns", "wait_ns", "toll_ns"])) and
		any(.rows[]; .wait == {count: 0, total_ns: null, p50_ns: null, p99_ns: null, max_ns: null,
			max_start_ns: null, max_end_ns: null}))'
}

@test "options may come before the command, and -C takes every CPU of its list" {
	last=$(($(nproc) - 1))
	ktoll -k softirq -C "0,$last" rep --json -n '(s)NET_RX:3' -- \
		sh -c "taskset -c 0 ktoll-load udp 100x; taskset -c $last ktoll-load udp 100x" |
		holds "[.[0].rows[] | select(.count >= 100).cpu] | sort == ([0, $last] | unique)"
	ktoll report --json -C 0 -d 0.3 | holds 'all(.[0].rows[]; .cpu == 0)'
}

@test "rows come in the order of the sort keys" {
	for pair in runtime:wall_ns max:max_wall_ns count:count self:self_ns; do
		ktoll report -s "${pair%:*}" --json -- ktoll-load mix 0.2 |
			holds "[.[0].rows[].${pair#*:}] | length > 2 and . == (sort | reverse)"
	done
	ktoll latency -s max --json -- ktoll-load mix 0.2 |
		holds '[.[0].rows[].wait.max_ns] | . == (sort | reverse)'
	ktoll top -s tid --json -d 0.2 | holds '[.[0].tasks[].tid | values] | . == sort'
}

@test "--by joins rows, and histograms hold every span" {
	ktoll report --by class --histogram --json -- ktoll-load mix 0.3 |
		holds '.[0].rows | (map(.class) | length == (unique | length))
			and all(.cpu == null and (.class != "softirq" or .count == ([.histogram[].count] | add)))'
	run -0 ktoll latency --histogram -S -n NET_RX --by work -- ktoll-load udp 1000x
	[[ $output == *"Totals"*"softirq NET_RX: wait"*" .. "*"####"* ]]
}

@test "a share is a percentage" {
	run -0 ktoll top --command-only -- ktoll-load spin 1
	grep -E ' spin +([2-9][0-9]|100)\.[0-9]{2}% ' <<<"$output"
}

@test "intervals follow each other without a gap" {
	ktoll summary --interval 200ms -d 1 --json | holds '. as $pages | length == 5 and
		all(range(4); $pages[.].start_ns + $pages[.].duration_ns == $pages[. + 1].start_ns)'
}

@test "--time takes a window of the monotonic clock" {
	start=$(($(ktoll report -d 1ms --json | jq '.start_ns / 1e9 | floor') + 3))
	ktoll report -b --json --time "$start,$start.25" |
		holds ".[0] | (.start_ns / 1e9 - $start | . >= 0 and . < 0.1) and .duration_ns < 4e8"
}

@test "timehist shows each span, or the long ones" {
	ktoll timehist --json -n aio_poll_complete_work -- ktoll-load item 7x |
		holds 'map(select(.class)) | length == 7 and all(.end_ns - .start_ns == .wall_ns and .wait_ns > 0)'
	ktoll timehist --json --min 20us -k irq,softirq,sched -- ktoll-load mix 0.3 |
		holds 'map(select(.class)) | length > 0 and all([.wall_ns, .wait_ns] | max >= 20000)'
	run -0 ktoll timehist -g --min 3us -n NET_RX -- ktoll-load udp 0.3
	[[ $output == *START*NET_RX*"    net_rx_action"* ]]
}

@test "profile follows its command, with user stacks" {
	run -0 --separate-stderr ktoll profile --format folded --by work -- ktoll-load spin 0.5
	grep -E '^task;spin;.*main;run;step_spin;spin_leaf [0-9]{3}$' <<<"$output"
	run -1 grep -vE '^[a-z_:A-Z0-9.-]+;(spin|ktoll|ktoll-load);.* [0-9]+$' <<<"$output"
	run -0 ktoll profile -- ktoll-load spin 0.3
	[[ $output == *"By work"*"By CPU"*"By function"*spin_leaf*ktoll-load* ]]
}

@test "profile names a process that was running already" {
	ktoll-load spin 2 >/dev/null &
	ktoll profile -d 0.5 -p $! --by function --json | holds '.[0].rows[0].function == "spin_leaf"'
	wait
}

@test "the command's failure is the exit status, and its output stays out of JSON" {
	run -7 --separate-stderr ktoll report --json -- sh -c 'echo noise; exit 7'
	holds '.[0].schema == 1' <<<"$output"
	refuses 127 "cannot run /no/such/program" ktoll report -- /no/such/program
}

@test "Ctrl-C prints the result" {
	timeout --preserve-status -s INT 2 ktoll top --json | holds '.[0].duration_ns > 1e8'
}

@test "output fits a terminal, and has colour only there" {
	for view in summary report latency top profile timehist; do
		for width in 60 80; do
			run -0 on_terminal $width "ktoll $view -- ktoll-load mix 0.1 2>/dev/null"
			[[ $output == *$'\e[1m'* ]]
			[ "$(sed 's/\x1b\[[0-9;]*m//g' <<<"$output" | grep -v '^lost\|^ktoll' | wc -L)" -le $width ]
		done
	done
	run -0 on_terminal 80 "NO_COLOR=1 ktoll top -d 1.3"
	[[ $output == *"ktoll: 1 s"* && $output != *$'\e[1m'* ]]
}

@test "a hostile thread name stays text" {
	script='printf "a\033[2J;\377\"\n" >/proc/$$/comm; i=0; while [ $i -lt 99999 ]; do i=$((i+1)); done'
	run -0 ktoll top --command-only -- sh -c "$script"
	[[ $output == *'a\x1b[2J;\xff"\x0a'* ]]
	ktoll top --json --command-only -- sh -c "$script" |
		holds '.[0].tasks[0].comm == "a\u001b[2J;\ufffd\"\n"'
	ktoll profile --format folded -- sh -c "$script" | grep -F 'a\x1b[2J\x3b\xff"\x0a;'
}

@test "a closed pipe ends the run quietly, and a full disk does not" {
	run -0 bash -c 'set -o pipefail; timeout 20 ktoll timehist -b 2>/dev/null | head -5'
	refuses 1 "No space left" sh -c 'ktoll report -d 0.1 >/dev/full'
}

@test "profile sees a command's short-lived children" {
	ktoll profile --json --by comm -- taskset -c 0 ktoll-load fork 1 |
		holds '.[0].sampling.samples > 400'
}

@test "a second interrupt ends a run whose output is stuck" {
	mkfifo "$BATS_TEST_TMPDIR/stuck"
	exec 5<>"$BATS_TEST_TMPDIR/stuck"
	ktoll timehist -- sh -c 'ktoll-load udp 0.3 >/dev/null' >&5 3>&- &
	sleep 1.5
	kill $! && sleep 1.2 && kill $!
	status=0
	wait $! || status=$?
	[ $status = 143 ]
}

@test "a command that outlasts -d is ended, with a word" {
	run -0 ktoll report -d 0.2 -- sleep 30
	[[ $output == *"sleep is still running, and gets SIGTERM"* ]]
}

@test "filters that find nothing say why, and a work's name hides no task" {
	ktoll top -d 0.1 --json --cgroup /no/such | holds '.[0].notes[] | contains("/no/such")'
	run -0 ktoll report -d 0.1 -p $$
	[[ $output == *"add -k sched"* ]]
	ktoll summary --json -n NET_RX -- ktoll-load udp 0.2 | holds 'any(.[0].tasks[]; .comm == "udp")'
}

@test "softirqs alone are traced with no false loss" {
	for _ in 1 2 3 4 5; do
		ktoll-load disk 0.5 >/dev/null &
		ktoll report -k softirq -d 0.1 --json | holds '.[0].lost.total == 0'
		wait
	done
}
