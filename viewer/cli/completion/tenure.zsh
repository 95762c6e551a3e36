#compdef tenure
# Completion for tenure, which works out the candidates itself.
local -a lines candidates
lines=("${(@f)$(${(Q)words[1]} complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
case $lines[1] in
program*)
    shift ${lines[1]#program } words
    (( CURRENT -= ${lines[1]#program } ))
    _normal
    ;;
files)
    compset -P '--*='
    _files
    ;;
words)
    candidates=("${(@)${(@)lines[2,-1]/$'\t'/:}%:}")
    _describe tenure candidates
    ;;
esac
