#include "cli/tree.h"

#include "cli/command.h"
#include "cli/output.h"

#include <errno.h>
#include <unistd.h>

char *tree_find(const char *part, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self) {
        g_prefix_error(error, "tenure needs /proc to be mounted: ");
        return NULL;
    }
    g_autofree char *unresolved = g_build_filename(self, "..", "..", part, NULL);
    g_autofree char *path = g_canonicalize_filename(unresolved, "/");
    if (access(path, R_OK) == 0)
        return g_steal_pointer(&path);
    cli_fail(error, "cannot read %s: %s; keep tenure's bin/ and lib/ together, or install it again",
             path, g_strerror(errno));
    return NULL;
}

int tree_execute(const char *part, char *const arguments[], GError **error)
{
    g_autofree char *path = tree_find(part, error);
    if (!path)
        return EXIT_TROUBLE;
    execv(path, arguments);
    return cli_fail(error, "cannot run %s: %s; install tenure again", path, g_strerror(errno));
}
