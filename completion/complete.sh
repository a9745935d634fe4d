# shellcheck shell=bash
# Bash completion for jankd and jankctl. Every word comes from the program's own tables; the broker is never asked.

_jankd() {
    local program=${1/#\~/$HOME} current=$2 words

    words=$("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
    # After the command, options are offered only for a dash, so that the shell can offer files.
    [[ $current == -* || $COMP_CWORD == 1 ]] || words=$(grep -v '^-' <<<"$words")
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _jankd jankd jankctl
