#include "support/address_file.h"

#include "support/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

bool address_file_read(const char *path, struct control_address *address, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    if (!*g_strstrip(text)) { // Made beforehand, to give it an owner and a mode.
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s is empty", path);
        return false;
    }
    return (g_str_has_prefix(text, CONTROL_VARIABLE "=") &&
            control_parse_address(strchr(text, '=') + 1, address)) ||
           fail_with(error, "%s is not a recorder's address file; name another with --address-file",
                     path);
}

bool address_file_write(const char *path, const struct control_address *address, GError **error)
{
    g_auto(Descriptor) file =
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    return (file >= 0 && dprintf(file, CONTROL_VARIABLE "=%s:%u:%.*s\n", address->name,
                                 address->user, CONTROL_TOKEN_BYTES, address->token) > 0) ||
           fail_with(error, "cannot write %s: %s", path, g_strerror(errno));
}
