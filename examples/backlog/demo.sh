# A thread pool stays at its core size while its unbounded queue eats the heap
compile backlog "$here/backlog.c"
monitor_and_kill 5 ./backlog "${mode[@]}"
follow
