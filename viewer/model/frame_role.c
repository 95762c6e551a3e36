// Tells the program's own frames from those of libraries, the system and allocation wrappers.
#include "model/private.h"

#include "model/pattern.h"

#include <string.h>

// Each list ends with NULL.
static const char *const system_modules[] = {
    "libc.so",    "libc-",      "ld-linux",  "ld-2.",     "libpthread", "libdl.",    "libdl-",
    "libm.so",    "librt.",     "libnss_",   "libresolv", "libgcc_s",   "libstdc++", "libc++",
    "linux-vdso", "libjava.so", "libnio.so", "libnet.so", "libzip.so",  "libtenure", NULL,
};
static const char *const allocator_modules[] = {"libjemalloc", "libtcmalloc", "libmimalloc", NULL};
static const char *const library_folders[] = {
    "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/usr/local/lib/", "/usr/share/java/", NULL,
};
// Where package managers and build tools put what they fetch: sources, objects and jars.
static const char *const fetched_folders[] = {
    "/.cargo/registry/", "/.cargo/git/",    "/cargo/registry/", "/rust/deps/",  "/.m2/",
    "/.gradle/",         "/.ivy2/",         "/BOOT-INF/lib/",   "/.conan",      "/vcpkg",
    "/site-packages/",   "/dist-packages/", "/node_modules/",   "/go/pkg/mod/", NULL,
};
// Where a project keeps its copies of other people's sources.
static const char *const vendored_folders[] = {
    "/usr/include/", "/usr/local/include/", "/deps/",       "/_deps/",
    "/third_party/", "/third-party/",       "/thirdparty/", "/3rdparty/",
    "/vendor/",      "/vendored/",          "/external/",   "/extern/",
    "/subprojects/", "/include/boost/",     "/nlohmann/",   NULL,
};
// Libraries that come as one file, to be copied among a project's own.
static const char *const amalgamations[] = {
    "sqlite3.c", "duckdb.cpp", "mongoose.c", "cJSON.c", "miniz.c", "httplib.h",
    "simdjson.", "stb_",       "uthash.h",   "khash.h", NULL,
};
static const char *const system_sources[] = {"/include/c++/", "/bits/", "/rustc/", NULL};
static const char *const system_functions[] = {
    "std::", "__gnu_cxx::", "alloc::", "core::", "<alloc::", "<core::", "<std::", NULL,
};

// With few stacks there is no shape to tell a wrapper by (blame.c). These need none: the languages'
// own allocators, and a function that is called after libc's, as xmalloc and safe_strdup are.
static const char *const language_allocators[] = {"operator new", "__rust_alloc", "__rdl_alloc",
                                                  NULL};
static const char *const libc_allocators[] = {
    "malloc", "calloc", "realloc", "zalloc", "memalign", "strdup", "strndup", "memdup", NULL,
};

// Each of those has one of these in it, which is far quicker to rule out.
static const char *const signs_of_allocators[] = {"alloc", "dup", "memalign", "operator new", NULL};

static bool holds_any(const char *text, const char *const *words)
{
    while (text && *words && !strcasestr(text, *words))
        words++;
    return text && *words;
}

// As xmalloc, g_malloc0 and mg_strdup_ctx are. In realloc_rows and prealloc, the word is a verb.
static bool is_named_after_libc(const char *name)
{
    g_auto(GStrv) words = g_strsplit_set(name, "_0123456789", -1);
    for (char **word = words; *word; word++) {
        bool verb = g_str_has_suffix(*word, "prealloc") ||
                    (g_str_equal(*word, "realloc") && word[1] && strlen(word[1]) > strlen("or"));
        for (const char *const *libc = libc_allocators; *libc && !verb; libc++)
            if (g_str_has_suffix(*word, *libc))
                return true;
    }
    return false;
}

static bool is_wrapper(const struct frame *frame)
{
    if (!holds_any(frame->function, signs_of_allocators))
        return false;
    // Template arguments and parameters name allocators without being one.
    g_autofree char *bare = frame_short_name(frame);
    g_autofree char *name = g_ascii_strdown(bare, -1);
    const char *scope = strrchr(name, ':');
    char *last = name + (scope ? scope + 1 - name : 0);
    last[strcspn(last, "<.")] = '\0';
    return is_named_after_libc(last) || starts_with_any(last, language_allocators) ||
           g_str_equal(last, "allocate") || g_str_equal(last, "_m_allocate");
}

bool is_foreign_source(const char *file)
{
    g_autofree char *path = g_strconcat("/", file, NULL);
    return holds_any(path, system_sources) || holds_any(path, fetched_folders) ||
           holds_any(path, vendored_folders) || starts_with_any(path_tail(path), amalgamations);
}

bool module_is_installed(const char *path)
{
    return starts_with_any(path, library_folders) || holds_any(path, fetched_folders);
}

// A template's demangled name starts with its return type.
static bool is_standard_library(const struct frame *frame)
{
    if (frame->file)
        return holds_any(frame->file, system_sources);
    const char *name = frame->function;
    if (!name)
        return false;
    int nesting = 0;
    for (const char *at = name; *at && (nesting > 0 || *at != '('); at++) {
        nesting += (*at == '<') - (*at == '>');
        if (*at == ' ' && nesting == 0)
            name = at + 1;
    }
    return starts_with_any(name, system_functions);
}

static enum frame_role classify(const struct frame *frame, bool own_code_has_lines)
{
    if (!frame->module)
        return FRAME_SYSTEM;
    const char *module = path_tail(frame->module);
    if (is_wrapper(frame) || starts_with_any(module, allocator_modules))
        return FRAME_WRAPPER;
    if (starts_with_any(module, system_modules) || is_standard_library(frame) ||
        g_strcmp0(frame->function, "_start") == 0)
        return FRAME_SYSTEM;
    bool installed = strstr(module, ".so") && module_is_installed(frame->module);
    bool linked_in = frame->file ? is_foreign_source(frame->file) : own_code_has_lines;
    return installed || linked_in ? FRAME_LIBRARY : FRAME_PROGRAM;
}

enum frame_role frame_classify(struct frame *frame, const struct module *module,
                               const GPtrArray *apps)
{
    enum frame_role role = FRAME_PROGRAM;
    for (const struct runtime *const *runtime = runtimes; *runtime && !frame->runtime; runtime++)
        if ((*runtime)->claims && (*runtime)->claims(frame, &role))
            frame->runtime = *runtime;
    if (!frame->runtime)
        role = classify(frame, module->own_code_has_lines);
    if (!apps || (role != FRAME_PROGRAM && role != FRAME_LIBRARY))
        return role;
    const char *texts[] = {frame->function, frame->file, frame->module, frame->module_name};
    for (guint i = 0; i < apps->len; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++)
            if (pattern_matches(apps->pdata[i], texts[j]))
                return FRAME_PROGRAM;
    return FRAME_LIBRARY;
}

const char *frame_role_name(const struct frame *frame)
{
    static const char *const names[] = {"program", "library", "system", NULL, "wrapper"};
    return names[frame->role] ?: frame->runtime->name;
}
