# Java: on a SolrCloud of two nodes, a shard stops and a plugin's static map leaks (3 minutes)
recording=${recording%.db} # A folder, with a recording for each node.
mkdir -p "$recording"
rm -f "$recording"/node*.db*
/usr/bin/python3 -B "$here/incidents.py" "$recording" "${mode[@]}"
