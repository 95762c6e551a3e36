# Java: HttpClient 4.5 drops a redirect's response, until its 20 per route are gone
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/Fetch.java" httpclient httpcore commons-logging commons-codec
start_backend 1
# REDIRECT=/moved-at-length leaves part of each body unread in its socket.
monitor java Fetch "http://127.0.0.1:${ports[0]}${REDIRECT:-/moved}" "${mode[@]}"
follow -handles
