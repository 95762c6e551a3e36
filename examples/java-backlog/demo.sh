# Java: a ThreadPoolExecutor stays at its core size while its queue fills -Xmx
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/Backlog.java"
monitor java -Xmx64m -Xmn4m -XX:+ExitOnOutOfMemoryError Backlog "${mode[@]}"
follow -gcutil
