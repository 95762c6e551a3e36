// flags: -O2 -ffunction-sections -Wl,--gc-sections
// The linker discards a function that is long enough to lie over the others if put at address 0.
#include <stdlib.h>

volatile int progress;
void *volatile last_block;

#define EIGHT(code) code code code code code code code code

void unused(void)
{
    EIGHT(EIGHT(EIGHT(EIGHT(progress = 1;))))
}

__attribute__((noinline)) void survivor(void)
{
    last_block = malloc(99); // The leaking line.
    progress++;
}

int main(void)
{
    survivor(); // The calling line.
    return 0;
}
