# Java: HttpClient 4.5 drops a redirect's response, until its 20 per route are gone
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/Fetch.java" httpclient httpcore commons-logging commons-codec
start_backend 1
monitor java Fetch "${ports[0]}" "${mode[@]}"
follow -handles
