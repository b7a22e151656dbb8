#!/usr/bin/env bats
# Help, and what users get wrong.

load common

@test "no arguments print a help of one screen" {
	run -0 ktoll
	[ "${#lines[@]}" -le 24 ]
	[[ $output == *"summary"*"doctor"* ]]
}

@test "each command has a help that fits 80 columns" {
	for command in summary report latency timehist top storm profile record stat list dump export serve \
		doctor; do
		run -0 ktoll "$command" --help
		[[ $output == *"Example: "*"ktoll $command"* ]]
		[ "$(wc -L <<<"$output")" -le 80 ]
	done
}

@test "a bad word or option names itself" {
	refuses 2 "no command 'sumary'" ktoll sumary
	refuses 2 "'--colour' is no option" ktoll report --colour
	refuses 2 "no option -Z" ktoll report -Z
	refuses 2 "--duration needs a value" ktoll report -d
	refuses 2 "report has no option --freq" ktoll report -b -F 99
	refuses 2 "put -- before it" ktoll profile sleep 1
	refuses 2 "name a command" ktoll -d 5
	refuses 2 "give one of them" ktoll report -i perf.data -b
	refuses 2 "html, perfetto" ktoll export -o out
	refuses 2 "'svg' is not a format" ktoll export --format svg -o out
	refuses 2 "--by is for" ktoll export --by cpu -o out.html
	refuses 2 "--diff is for" ktoll export --diff old -o out.pprof
	refuses 2 "no filters" ktoll export --format perf -p 1 -o out
	refuses 2 "-o FILE" ktoll export --format perf
	cd "$BATS_TEST_TMPDIR"
	refuses 1 "no perf.data here; name a recording with -i FILE, or trace with -d" ktoll report
}

@test "a bad value comes with the good ones" {
	refuses 2 "500ms" ktoll report -d soon
	refuses 2 "too short" ktoll report -d 0
	refuses 2 "100M" ktoll record --max-size big
	refuses 2 "0,2-5" ktoll report -b -C 0..1
	refuses 2 "runs backwards" ktoll report -b -C 3-1
	refuses 2 "no CPU 8000" ktoll report -b -C 0,8000
	refuses 2 "irq, softirq" ktoll report -b -k irqs
	refuses 2 "avg, max, count" ktoll latency -b -s runtime
	refuses 2 "thread, process" ktoll top --by work
	refuses 2 "no process 2147483647" ktoll top -p 2147483647
	refuses 2 "has passed" ktoll report -b --time 0.001,0.002
	refuses 2 "-- COMMAND" ktoll top --command-only
}

@test "an escape in a bad value stays text" {
	refuses 2 'x\x1b[2J' ktoll report -b -k $'x\e[2J'
}

@test "a bad kallsyms file is named" {
	echo hello >"$BATS_TEST_TMPDIR/symbols"
	refuses 1 "line 1" ktoll report -d 1 --kallsyms "$BATS_TEST_TMPDIR/symbols"
	refuses 1 "No such file" ktoll report -d 1 --kallsyms "$BATS_TEST_TMPDIR/none"
}
