# One slow shard fills its pool and blocks every thread of a search front end
compile front_end "$here/front_end.c" "$examples/common/http_client.c"
start_backend 3
echo "The slow shard is 127.0.0.1:${ports[1]}."
monitor_and_kill 4 ./front_end "${ports[@]}" "${mode[@]}"
follow
