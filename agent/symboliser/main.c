// tenure-symboliser: reads ELF and DWARF for the recorder. See protocol.h.
#include "support/proc.h"
#include "symboliser/answers.h"
#include "symboliser/confinement.h"
#include "symboliser/debug_files.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { STACK_BYTES = 4 << 20 };

static bool send_all(const char *data, size_t bytes)
{
    for (ssize_t sent; bytes > 0; data += sent, bytes -= sent)
        if ((sent = send(STDIN_FILENO, data, bytes, MSG_NOSIGNAL)) <= 0)
            return false;
    return true;
}

static _Noreturn void *serve(void *unused G_GNUC_UNUSED)
{
    confinement_filter_calls();
    for (;;) {
        static struct question question;
        g_auto(Descriptor) file = -1;
        if (!confinement_receive(&question, sizeof question, &file))
            _exit(0);
        g_autoptr(GVariant) answer = answers_give(&question, file);
        uint32_t bytes = g_variant_get_size(answer);
        if (!send_all((const char *)&bytes, sizeof bytes) ||
            !send_all(g_variant_get_data(answer), bytes))
            _exit(0);
    }
}

// libdw needs more stack than a hard limit that was meant for the program may allow.
static void serve_on_larger_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, serve, NULL) == 0)
        pthread_join(thread, NULL);
}

static int fetch(const char *build_id)
{
    confinement_enter(false);
    g_auto(Descriptor) file = debug_file_fetch(build_id);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    g_autofree char *path = g_file_read_link(link, NULL);
    return !path || fputs(path, stdout) == EOF;
}

int main(int count, char **arguments)
{
    if (count == 3 && g_str_equal(arguments[1], SYMBOLISER_FETCH))
        return fetch(arguments[2]);
    struct stat input;
    if (count != 1 || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("tenure-symboliser is started by tenure itself; see 'tenure symbolize --help'\n",
              stderr);
        return 2;
    }
    confinement_enter(true);
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_BYTES)
        serve_on_larger_stack();
    serve(NULL);
}
