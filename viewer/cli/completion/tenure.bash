# shellcheck shell=bash disable=SC2034 # bash-completion's functions use prev.
# Completion for tenure, which works out the candidates itself.
_tenure() {
    local cur prev words cword lines line start
    _init_completion -n =: || return
    mapfile -t lines < <("${words[0]}" complete -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
    case ${lines[0]-} in
    program*)
        # COMP_WORDS is also split at = and :, so find the program's place there by its text.
        start=${lines[0]#program }
        while ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} != "${words[${lines[0]#program }]}" ]]; do
            start=$((start + 1))
        done
        _command_offset "$start"
        return
        ;;
    files)
        cur=${cur#--*=}
        _filedir
        ;;
    esac
    for line in "${lines[@]:1}"; do
        line=${line%%$'\t'*}
        COMPREPLY+=("${line#--*=}")
    done
} && complete -F _tenure tenure
