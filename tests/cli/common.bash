# shellcheck shell=bash disable=SC2154 # bats' run sets status, output and stderr.
bats_require_minimum_version 1.5.0

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

# refuses STATUS TEXT COMMAND...: the command says one line, which has TEXT, and prints no data.
refuses() {
	local expected=$1 text=$2
	shift 2
	run "-$expected" --separate-stderr "$@"
	echo "status $status, stdout '$output', stderr '$stderr'"
	[ -z "$output" ] && [[ $stderr == *"$text"* ]] &&
		[ "$(grep -vc 'ktoll: tracing [fu]' <<<"$stderr")" = 1 ]
}

# holds FILTER: the JSON on stdin, read as an array of its documents, makes the jq filter true.
holds() {
	jq -se "$1" >/dev/null
}

# The binaries go where any user can run them.
as_nobody() {
	local folder status=0
	folder=$(mktemp -d /tmp/ktoll-test.XXXXXX)
	cp "$(command -v ktoll)" "$(command -v ktoll-load)" "$folder"
	chmod 755 "$folder"
	(cd / && PATH=$folder:/usr/bin:/bin setpriv --reuid 65534 --regid 65534 --clear-groups "$@") ||
		status=$?
	rm -r "$folder"
	return $status
}

# on_terminal COLUMNS COMMAND: what the command sends to a terminal of that width.
on_terminal() {
	script -qec "stty cols $1 rows 50; $2" /dev/null </dev/null | tr -d '\r'
}
