// Loses blocks in several ways, each of a size of its own.
#include <cstdlib>

namespace shop
{
void *volatile dropped;

struct Cart {
    static void fill(int);
    static void fill(char);
};

void Cart::fill(int)
{
    dropped = malloc(10);
}
void Cart::fill(char)
{
    dropped = malloc(20);
}
void label()
{
    dropped = new long[5];
}
void **new_shelf()
{
    return static_cast<void **>(malloc(80));
}
void stock(void **shelf)
{
    *shelf = malloc(160);
}
} // namespace shop

static void scrub_stack()
{
    volatile char bytes[8192];
    for (volatile char &byte : bytes)
        byte = 0;
}

int main()
{
    for (int i = 0; i < 100; i++) {
        shop::Cart::fill(1);
        shop::Cart::fill('a');
        shop::label();
        shop::stock(shop::new_shelf());
    }
    shop::dropped = nullptr;
    scrub_stack();
}
