# shellcheck shell=bash
# ktoll itself gives the choices, each with a tab and its help, or fails where a file belongs.
_ktoll() {
	local line=${COMP_LINE:0:COMP_POINT} choices i
	local -a words
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			if declare -F _command_offset >/dev/null; then
				_command_offset $((i + 1))
			else
				compopt -o default
			fi
			return
		fi
	done
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=("")
	if choices=$("$1" __complete "${words[@]:1}" 2>/dev/null); then
		# bash replaces only what follows the last = or :.
		mapfile -t COMPREPLY < <(printf %s "$choices" | cut -f1)
		COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
	else
		compopt -o default
	fi
}
complete -F _ktoll ktoll
