// Maps a deleted file behind libc's back at one line of input, and through libc at the next. In
// between, /proc is ahead of the ledger, as it is for a moment during any mmap.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "host.h"

enum { BYTES = 1 << 20 };

__attribute__((noinline)) static void map_openly(long place, int file)
{
    CHECK(mmap((void *)place, BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
}

int main(void)
{
    setbuf(stdout, NULL);
    int file = fileno(tmpfile());
    CHECK(write(file, "x", 1) == 1);
    puts("done 0");
    getchar();
    long place = arch_syscall(SYS_mmap, 0, BYTES, PROT_READ, MAP_SHARED, file, 0);
    puts("done 1");
    getchar();
    map_openly(place, file);
    puts("done 2");
    getchar();
}
