// Tells the program's own frames from those of libraries, the system and allocation wrappers.
#include "model/private.h"

#include <string.h>

// Each list ends with NULL.
static const char *const system_modules[] = {
    "libc.so",    "libc-",      "ld-linux",  "ld-2.",     "libpthread", "libdl.",    "libdl-",
    "libm.so",    "librt.",     "libnss_",   "libresolv", "libgcc_s",   "libstdc++", "libc++",
    "linux-vdso", "libjava.so", "libnio.so", "libnet.so", "libzip.so",  "libtenure", NULL,
};
static const char *const jvm_modules[] = {"libjvm.so", "libjli.so", "libjimage.so", NULL};
static const char *const allocator_modules[] = {"libjemalloc", "libtcmalloc", "libmimalloc", NULL};
static const char *const library_folders[] = {
    "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/usr/local/lib/", "/usr/share/java/", NULL,
};
static const char *const system_sources[] = {"/include/c++/", "/bits/", "/rustc/", NULL};
static const char *const system_functions[] = {
    "std::", "__gnu_cxx::", "alloc::", "core::", "<alloc::", "<core::", "<std::", NULL,
};
static const char *const jdk_packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", NULL};
static const char *const library_packages[] = {
    "org.apache.http.",
    "org.apache.hc.",
    "org.apache.commons.",
    "org.apache.lucene.",
    "org.apache.logging.",
    "org.apache.tomcat.",
    "org.sqlite.",
    "org.mariadb.",
    "org.postgresql.",
    "org.h2.",
    "org.eclipse.jetty.",
    "org.springframework.",
    "org.hibernate.",
    "org.slf4j.",
    "com.mysql.",
    "com.zaxxer.",
    "com.google.",
    "com.fasterxml.",
    "io.netty.",
    "okhttp3.",
    "kotlin.",
    "scala.",
    NULL,
};

// A function whose name, in lower case, holds one of these hands the block to its caller.
static const char *const wrapper_words[] = {
    "malloc", "calloc", "realloc", "zalloc", "memalign", "strdup", "strndup", "memdup", NULL,
};
static const char *const wrapper_names[] = {
    "operator new", "__rust_alloc", "__rdl_alloc", "ngx_alloc", "xalloc", "g_slice_alloc", NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (text && *prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return text && *prefixes;
}

static bool holds_any(const char *text, const char *const *words)
{
    while (text && *words && !strcasestr(text, *words))
        words++;
    return text && *words;
}

static bool is_wrapper(const struct frame *frame)
{
    if (!frame->function)
        return false;
    // Template arguments and parameters name allocators without being one.
    g_autofree char *name = g_strndup(frame->function, strcspn(frame->function, "<("));
    const char *scope = strrchr(name, ':');
    const char *last = scope ? scope + 1 : name;
    return starts_with_any(last, wrapper_names) || holds_any(last, wrapper_words) ||
           g_str_equal(last, "allocate") || g_str_equal(last, "_M_allocate");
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

static enum frame_role classify_java(const struct frame *frame)
{
    // The JDK generates a lambda's class, which has no source.
    if (starts_with_any(frame->function, jdk_packages) ||
        (frame->function && strstr(frame->function, "$$Lambda")))
        return FRAME_SYSTEM;
    bool library = starts_with_any(frame->function, library_packages) ||
                   starts_with_any(frame->module, library_folders);
    return library ? FRAME_LIBRARY : FRAME_PROGRAM;
}

enum frame_role frame_classify(const struct frame *frame)
{
    if (frame->address == UNKNOWN)
        return classify_java(frame);
    if (!frame->module)
        return FRAME_SYSTEM;
    const char *module = path_tail(frame->module);
    if (starts_with_any(module, jvm_modules) || g_str_equal(module, "java"))
        return FRAME_JVM;
    if (is_wrapper(frame) || starts_with_any(module, allocator_modules))
        return FRAME_WRAPPER;
    if (starts_with_any(module, system_modules) || is_standard_library(frame) ||
        g_strcmp0(frame->function, "_start") == 0)
        return FRAME_SYSTEM;
    bool installed = strstr(module, ".so") && starts_with_any(frame->module, library_folders);
    bool from_header = frame->file && g_str_has_prefix(frame->file, "/usr/include/");
    return installed || from_header ? FRAME_LIBRARY : FRAME_PROGRAM;
}

const char *frame_role_name(enum frame_role role)
{
    static const char *const names[] = {"program", "library", "system", "jvm", "wrapper"};
    return names[role];
}
