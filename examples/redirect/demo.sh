# An HTTP client drops a redirect unread, until its pool of 20 is empty
compile fetch "$here/fetch.c" "$examples/common/http_client.c"
start_backend 1
monitor ./fetch "${ports[0]}" "${mode[@]}"
follow
