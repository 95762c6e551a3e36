# Completion for tenure, which works out the candidates itself.
function __tenure_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] complete -- $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case 'program *'
            set -l start (math (string replace 'program ' '' $lines[1]) + 1)
            complete -C (string join ' ' -- (string escape -- $words[$start..]) "$typed")
        case files
            # A command that has no completions of its own gets file names.
            complete -C "__tenure_files $typed"
        case words
            string join \n -- $lines[2..]
    end
end

complete -c tenure -f -a '(__tenure_complete)'
