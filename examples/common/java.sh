# compile_java SOURCE JAR...: compiles against these jars of Debian's, and sets CLASSPATH.
compile_java() {
    local path=. jar
    for jar in "${@:2}"; do path+=:/usr/share/java/$jar.jar; done
    javac -J-XX:TieredStopAtLevel=1 -g -d . -cp "$path" "$1"
    export CLASSPATH=$path
}
