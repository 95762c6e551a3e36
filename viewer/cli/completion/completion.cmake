install(FILES cli/completion/tenure.bash DESTINATION share/bash-completion/completions RENAME tenure)
install(FILES cli/completion/tenure.zsh DESTINATION share/zsh/vendor-completions RENAME _tenure)
install(FILES cli/completion/tenure.fish DESTINATION share/fish/vendor_completions.d)
