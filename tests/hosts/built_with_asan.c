// flags: -fsanitize=address
// AddressSanitizer replaces the allocator, and by default refuses to share the process.
#include "host.h"

int main(void)
{
    churn(1000);
    planted_leak();
    puts("ok");
    fflush(stdout);
    _exit(0);
}
