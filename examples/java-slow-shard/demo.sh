# Java: one slow shard holds commons-httpclient 3.1 at its cap, though nothing leaks
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/FrontEnd.java" commons-httpclient commons-logging commons-codec
start_backend 3
echo "The slow shard is 127.0.0.1:${ports[1]}."
monitor java FrontEnd "${ports[@]}" "${mode[@]}"
follow -handles
