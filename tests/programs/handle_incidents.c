// Leaks threads and mappings, beside a healthy pool whose peer has hung up on it.
#include "host.h"
#include "listener.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>

__attribute__((noinline)) static void fill_pool(int size)
{
    struct sockaddr_in address;
    int listener = loopback_listen(&address, 1);
    for (volatile int i = 0; i < size; i = i + 1) {
        char byte = 0;
        int client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(client, (void *)&address, sizeof address) == 0);
        int server = accept(listener, NULL, NULL);
        CHECK(write(client, &byte, 1) == 1 && read(server, &byte, 1) == 1);
        CHECK(write(server, &byte, 1) == 1 && read(client, &byte, 1) == 1 && close(server) == 0);
    }
    close(listener);
}

static void *work(void *unused)
{
    return unused;
}

__attribute__((noinline)) static void start_worker(void)
{
    CHECK(pthread_create(&(pthread_t){0}, NULL, work, NULL) == 0);
}

__attribute__((noinline)) static void map_segment(void)
{
    char *segment = mmap(NULL, 1 << 17, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(munmap(segment, 1 << 16) == 0);
}

int main(void)
{
    fill_pool(20);
    for (int round = 0; round < 3000; round++) {
        start_worker();
        map_segment();
        usleep(20000);
    }
}
