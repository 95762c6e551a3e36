# Two shards of two replicas: one replica leaks, and another is killed and restarted
compile replica "$here/replica.c"
recording=${recording%.db} # A folder, as if copied together from four nodes.
mkdir -p "$recording"
rm -f "$recording"/shard*.db*

# start_replica SHARD REPLICA [OPTION]
start_replica() {
    local command=(tenure run --quiet -o "$recording/shard$1$2.db" --tick 25ms
        --label collection=books --label "shard=$1" --label "replica=$2"
        -- ./replica "${@:3}" "${mode[@]}")
    announce "${command[@]}"
    "${command[@]}" &
    await tenure stat "$recording/shard$1$2.db" 1s 1
}

start_replica 1 a
start_replica 1 b --highlight
start_replica 2 a
start_replica 2 b
sleep 2
read -r victim _ <<<"$(cat "/proc/$!/task/$!/children")"
show kill -KILL "$victim"
wait $! 2>/dev/null || true
start_replica 2 b
sleep 3
stop_jobs 2>/dev/null
