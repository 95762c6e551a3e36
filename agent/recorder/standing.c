#include "recorder/standing.h"

#include "recorder/requests.h"
#include "support/address_file.h"
#include "support/ownership.h"
#include "support/proc.h"

#include <sys/stat.h>

// Someone else who can write the file could plant a token of their own in it.
static bool check_ownership(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0 ||
        (status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IRWXO))))
        return true;
    return fail_with(error,
                     "%s must belong to this user and have mode 0600 or 0640, as it admits "
                     "whoever can read it; remove it to get a new one",
                     path);
}

// While no recorder runs, any user can take its name. Agents see through that, and keep away.
static bool name_is_free(const char *name, const char *path, GError **error)
{
    g_auto(Descriptor) connection = control_connect(name);
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (peer.uid == geteuid())
        fail_with(error, "a recorder already stands at %s, as process %d", path, peer.pid);
    return connection < 0;
}

bool standing_listen(struct recorder *recorder, GError **error)
{
    const char *path = recorder->address_file;
    if (!check_ownership(path, error) || !ownership_check(path, error))
        return false;
    struct control_address earlier = {0};
    g_autoptr(GError) cause = NULL;
    if (address_file_read(path, &earlier, &cause) && name_is_free(earlier.name, path, &cause) &&
        earlier.user == geteuid() && requests_listen(recorder, &earlier, NULL))
        return true;
    if (cause && !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return requests_listen(recorder, NULL, error) &&
           address_file_write(path, &recorder->run.address, error);
}
