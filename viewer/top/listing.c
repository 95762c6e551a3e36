#include "top/listing.h"

#include <sys/stat.h>

static bool is_folder(const char *argument)
{
    return argument && g_file_test(argument, G_FILE_TEST_IS_DIR);
}

// A recording that is rotated is another file of the same name.
static void digest_files(struct listing *listing)
{
    listing->digest = 0;
    for (guint i = 0; i < listing->resolved->len; i++) {
        const GPtrArray *targets = listing->resolved->pdata[i];
        for (guint j = 0; j < targets->len; j++) {
            const struct target *target = targets->pdata[j];
            struct stat status = {0};
            stat(target->path, &status);
            listing->digest = listing->digest * 1000003 + g_str_hash(target->path) + status.st_ino;
        }
    }
}

static bool resolve(struct listing *listing, guint index, GError **error)
{
    GPtrArray *targets = targets_resolve((const char *[]){listing->arguments[index], NULL}, error);
    if (!targets)
        return false;
    g_clear_pointer(&listing->resolved->pdata[index], g_ptr_array_unref);
    listing->resolved->pdata[index] = targets;
    return true;
}

bool listing_open(struct listing *listing, const char *const *arguments, GError **error)
{
    *listing = (struct listing){arguments, g_ptr_array_new()};
    // No argument at all stands for the newest recording.
    g_ptr_array_set_size(listing->resolved, MAX((int)g_strv_length((char **)arguments), 1));
    for (guint i = 0; i < listing->resolved->len; i++)
        if (!resolve(listing, i, error))
            return false;
    digest_files(listing);
    return true;
}

bool listing_update(struct listing *listing, GError **error)
{
    for (guint i = 0; i < listing->resolved->len; i++)
        if (is_folder(listing->arguments[i]) && !resolve(listing, i, error))
            return false;
    digest_files(listing);
    return true;
}

struct model *listing_model(const struct listing *listing, GError **error)
{
    g_autoptr(Model) model = model_new(&selection_given);
    for (guint i = 0; i < listing->resolved->len; i++) {
        const GPtrArray *targets = listing->resolved->pdata[i];
        for (guint j = 0; j < targets->len; j++)
            if (!model_add(model, targets->pdata[j], error))
                return NULL;
    }
    return g_steal_pointer(&model);
}
