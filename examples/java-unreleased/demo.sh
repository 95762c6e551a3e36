# Java: commons-httpclient 3.1 misses releaseConnection, until its pool is empty
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/Poller.java" commons-httpclient commons-logging commons-codec
start_backend 1
monitor java Poller "${ports[0]}" "${mode[@]}"
follow -handles
