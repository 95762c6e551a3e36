"""Debian's programs, and harmless things to ask of them.

Only what is listed here is run. Nothing may use the network or write outside its own folder.
"""

_ASKED_FOR_THEIR_VERSION = """
    arch b2sum base32 base64 basename basenc cat chcon chgrp chmod chown cksum comm cp csplit cut
    date dd df dir dircolors dirname du echo env expand expr factor false fmt fold groups head
    hostid id install join link ln logname ls md5sum mkdir mkfifo mknod mktemp mv nice nl nohup
    nproc numfmt od paste pathchk pinky pr printenv printf ptx pwd readlink realpath rm rmdir seq
    sha1sum sha224sum sha256sum sha384sum sha512sum shuf sleep sort split stat stdbuf stty sum tac
    tail tee timeout touch tr true truncate tsort tty uname unexpand uniq unlink users vdir wc who
    whoami yes

    choom chrt fallocate findmnt flock getopt hardlink ionice ipcs last lsblk lscpu lsipc lslocks
    lslogins lsmem lsns mcookie more mountpoint namei prlimit rev setarch setsid setterm taskset
    utmpdump whereis col colcrt colrm column hexdump look ul script scriptreplay

    addr2line ar as c++filt dwp elfedit gprof ld.bfd ld.gold nm objcopy objdump ranlib readelf size
    strings strip cpp gcc g++ gcov gcov-dump gcov-tool clang clang++ gdb cmake cpack ctest ninja
    make m4 bison flex gperf pkgconf patch git protoc-c valgrind strace ccache shellcheck

    bash zsh fish fish_indent perl python3 ruby node php gawk bc jq ed vim.basic less sed grep
    find xargs cmp diff diff3 sdiff file tar gzip xz lzmainfo zstd pzstd lz4 rsync curl wget xxd

    apt-cache apt-config dpkg dpkg-deb dpkg-query dpkg-split getconf getent iconv locale localedef
    zdump gencat free pgrep pmap pwdx ps uptime vmstat w watch pstree prtstat

    eqn grops grotty pic preconv soelim tbl troff man manpath whatis lexgrog envsubst gettext
    ngettext msgattrib msgcat msgcmp msgcomm msgconv msgen msgfmt msggrep msgmerge msgunfmt msguniq
    xgettext fc-list fc-match fc-pattern fc-query fc-scan xmllint uconv genrb makeconv

    gpg gpgv gpgconf journalctl systemctl busctl systemd-analyze systemd-cgls systemd-delta
    systemd-detect-virt systemd-escape systemd-id128 systemd-path

    sqlite3 odbcinst mariadb mariadb-dump mariadb-binlog my_print_defaults perror myisamchk aria_chk
    redis-cli redis-server memcached prometheus promtool etcd groonga omindex scriptindex quest
    copydatabase xapian-check xapian-compact xapian-delve xapian-metadata heaptrack_print
"""

# Each runs in a folder that holds FILES. These few run by default.
SAMPLE = [
    "sh -c 'sort words | uniq -c | gzip -n > counts.gz; trap : USR1; exec 7< words'",
    "clang -c uses_include.c",
    'python3 -c \'import sqlite3, lzma, ssl; sqlite3.connect("db").execute("vacuum")\'',
    "perl -MPOSIX -e 'print POSIX::floor(2.5), `cat words`'",
    "sqlite3 db 'create table t(a); insert into t values (1); select * from t'",
    "cat missing",
]

_JOBS = r"""
    sort -r words
    sort --parallel=2 -S 1k -T . numbers
    tac words
    cp -r include copy
    mv words moved
    ln -s words link
    split -l 500 numbers
    csplit words 2
    dd if=numbers of=copy bs=512 status=none
    install -D words a/b/c
    od -c words
    sha256sum words numbers
    base64 words
    factor 600851475143
    timeout 60 cat words
    env -u CPATH wc words
    nice -n 1 wc words
    nohup wc words
    stdbuf -oL cat words
    flock lock wc words
    setsid --fork --wait wc words
    prlimit --nofile=64 wc words
    id -un
    getent passwd root
    iconv -f latin1 -t utf-16 words
    uconv -x any-upper words
    find . -name words -exec wc {} +
    xargs -a words -n 1 echo
    grep -rP 'p.ar' words include
    sed -i s/a/b/ words
    gawk '{ print | "sort" }' words
    mawk '{ n[$1]++ } END { print n["pear"] }' words
    diff words numbers
    cmp words numbers
    column words
    hexdump -C words
    xxd words
    file words hello.c
    jq -s add numbers
    bc -l numbers
    m4 words
    xmllint --format page.xml
    groff -Tascii words
    gzip -n numbers
    bzip2 numbers
    xz -T2 numbers
    zstd -q -T2 numbers
    lz4 -q numbers numbers.lz4
    tar --mtime=@0 -czf archive.tgz words numbers
    rsync -r include copy
    curl -s file:///dev/null
    openssl dgst -sha256 words
    git hash-object words
    git diff --no-index words numbers
    gcc -O2 -o hello hello.c
    g++ -x c++ -c hello.c
    clang -O2 -o hello hello.c
    clang++ -x c++ -fsyntax-only hello.c
    readelf -a /bin/true
    objdump -d /bin/true
    strip -o stripped /bin/true
    gdb -nx -batch -ex 'info files' /bin/true
    make -s hello
    cmake -E sha1sum words
    shellcheck -s sh words
    dpkg-query -W dpkg
    systemd-escape a/b
    bash -c 'trap "echo bye" EXIT; cat <(echo one) <<< two; (exit 3) & wait $!'
    bash -c 'trap "" HUP; ulimit -n 50; exec 9> nine; exec cat words'
    bash -c 'read -t 0.01 x < <(sleep 0.2); echo $?; wait'
    zsh -f -c 'zmodload zsh/mathfunc; echo $((sqrt(4))) $(cat words)'
    vim.basic -es -u NONE -i NONE -c %s/a/b/ -c wq words
    perl -e '$SIG{ALRM} = sub { die }; eval { alarm 1; sleep 9 }; print "woke"'
    python3 -c 'import ctypes; print(ctypes.CDLL("libc.so.6").abs(-1))'
    python3 -c 'import subprocess; subprocess.run(["wc", "words"])'
    python3 -c 'from multiprocessing import Process; p = Process(target=print); p.start(); p.join()'
    ruby -rjson -rzlib -e 'puts Thread.new { JSON.generate([`cat words`]) }.value'
    node -e 'console.log(require("child_process").execSync("cat words").toString())'
    php -r 'echo md5(file_get_contents("words"));'
    luajit -e 'print(pcall(error, "x"), require("ffi").sizeof("long"))'
    java -XX:-UsePerfData Hello.java
"""

ALL = [
    *(f"{name} --version" for name in _ASKED_FOR_THEIR_VERSION.split()),
    *(line.strip() for line in _JOBS.strip().splitlines()),
]

FILES = {
    "words": "pear\napple\npear\nfig\n",
    "numbers": "".join(f"{n * 7919 % 2003}\n" for n in range(2000)),
    "page.xml": "<a><b>text</b></a>\n",
    "hello.c": '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n',
    "Hello.java": "class Hello { public static void main(String[] a) { System.out.println(1); } }",
    "uses_include.c": "#include <found_by_cpath.h>\n",
    "include/found_by_cpath.h": "int found;\n",
}
