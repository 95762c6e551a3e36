// Finds CPython by what it exports, and joins it only if its version and build are known.
#include "runtimes/python/hooks/interpreter.h"

#include "preload/handles/clean_up.h"
#include "preload/loader/image.h"
#include "preload/stack/modules.h"
#include "preload/stack/runtime.h"
#include "preload/thread/thread.h"
#include "runtimes/python/hooks/code.h"
#include "runtimes/python/hooks/objects.h"
#include "runtimes/python/hooks/stack.h"

#include <stdlib.h>
#include <string.h>

struct interpreter python;

static struct runtime python_runtime = {RUNTIME_PYTHON, .survives_fork = true,
                                        .continue_site = python_continue_site,
                                        .stack_key = python_stack_key};

// Builds with other layouts, each by a function that only it has.
static const char *const strangers[][2] = {
    {"PyPy_GetVersion", "it is PyPy"},
    {"_Py_DecRefShared", "it is a free-threaded build"},
    {"_Py_NegativeRefcount", "it is a debug build"},
};

static void *function_in(const struct image *image, const char *name)
{
    const Elf64_Sym *symbol = image_find_function(image->map, name);
    return symbol ? image_function_address(image->map, symbol) : NULL;
}

// A program that refers to a library's variable may have the only copy that is used.
static void *variable_in(const struct image *image, const char *name)
{
    const struct link_map *const homes[] = {image_of_program(), image->map};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const Elf64_Sym *symbol = image_find_symbol(homes[i], name, NULL);
        if (symbol && symbol->st_shndx != SHN_UNDEF)
            return (void *)(homes[i]->l_addr + symbol->st_value);
    }
    return NULL;
}

// As in "3.11.2 (main, ...". Layouts may still change before a final release.
static const struct python_layout *layout_for(const char *version)
{
    char *end = NULL;
    const struct python_layout *layout =
        strncmp(version, "3.", 2) == 0 ? python_layout_of(strtoul(version + 2, &end, 10)) : NULL;
    return layout && *end == '.' && strtoul(end + 1, &end, 10) >= layout->first_micro &&
                   (*end == ' ' || *end == '+')
               ? layout
               : NULL;
}

// From 3.13 on, _PyRuntime starts with _Py_DebugOffsets.
static bool agrees_with_published(const struct python_layout *layout, const void *runtime)
{
    const uint16_t places[][2] = {
        {layout->published_state, layout->state_frame},
        {layout->published_state + 8, layout->state_thread},
        {layout->published_frame, layout->frame_previous},
        {layout->published_frame + 8, layout->frame_code},
        {layout->published_frame + 16, layout->frame_instruction},
        {layout->published_frame + 32, layout->frame_owner},
        {layout->published_code, layout->code_file},
        {layout->published_code + 8, layout->code_name},
        {layout->published_code + 24, layout->code_lines},
        {layout->published_code + 32, layout->code_first_line},
    };
    for (size_t i = 0; layout->published_state && i < COUNT_OF(places); i++)
        if (!runtime || PY_FIELD(uint64_t, runtime, places[i][0]) != places[i][1])
            return false;
    return true;
}

static bool bind_to(const struct image *image, struct interpreter *found)
{
    return (found->code_type = variable_in(image, "PyCode_Type")) &&
           (found->type_type = variable_in(image, "PyType_Type")) &&
           (found->dict_type = variable_in(image, "PyDict_Type")) &&
           (found->list_type = variable_in(image, "PyList_Type")) &&
           (found->tuple_type = variable_in(image, "PyTuple_Type")) &&
           (found->float_type = variable_in(image, "PyFloat_Type")) &&
           (found->int_type = variable_in(image, "PyLong_Type")) &&
           (found->new_float = function_in(image, "PyFloat_FromDouble")) &&
           (found->new_int = function_in(image, "PyLong_FromLong")) &&
           (found->drop = function_in(image, "Py_DecRef")) &&
           (found->attached_state = function_in(image, "PyThreadState_GetUnchecked")
                                        ?: function_in(image, "_PyThreadState_UncheckedGet")) &&
           (found->interpreter_of = function_in(image, "PyThreadState_GetInterpreter")) &&
           (found->thread_state = function_in(image, "PyGILState_GetThisThreadState")) &&
           (found->is_finalising =
                function_in(image, "Py_IsFinalizing") ?: function_in(image, "_Py_IsFinalizing")) &&
           (found->main_interpreter = function_in(image, "PyInterpreterState_Main")) &&
           (found->allocator_name = function_in(image, "_PyMem_GetCurrentAllocatorName")) &&
           (found->get_allocator = function_in(image, "PyMem_GetAllocator")) &&
           (found->set_allocator = function_in(image, "PyMem_SetAllocator")) &&
           (found->get_arena_allocator = function_in(image, "PyObject_GetArenaAllocator")) &&
           (found->set_arena_allocator = function_in(image, "PyObject_SetArenaAllocator"));
}

// Fills in `found`, or says why it cannot.
static const char *examine(const struct image *image, struct interpreter *found)
{
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (function_in(image, strangers[i][0]))
            return strangers[i][1];
    const char *(*version)(void) = function_in(image, "Py_GetVersion");
    const struct python_layout *layout = version ? layout_for(version()) : NULL;
    if (!layout)
        return "it is not a final release of CPython 3.10, or of 3.11.1 to 3.14";
    found->layout = *layout;
    found->landmarks.minor = layout->minor;
    if (!bind_to(image, found) ||
        PY_FIELD(size_t, found->code_type, PY_TYPE_BASIC_SIZE) != layout->code_bytes ||
        !agrees_with_published(layout, variable_in(image, "_PyRuntime")))
        return "it was built unlike the usual one of its version";
    return NULL;
}

static void warn(uint32_t module, const char *why)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    JOURNAL_WARN(thread, "The frames and objects of the Python in ", modules_file_name(module),
                 " are not seen, because ", why, ": its stacks have native frames only");
    thread_leave(thread);
}

// The thread keeps its state until the last module has gone.
static bool is_cleaning_up(struct thread *thread __attribute__((unused)))
{
    return python.module && modules_is_loaded(python.module) && python.is_finalising() &&
           python.thread_state();
}

void interpreter_notice_end(void)
{
    if (!python.ends_process || !python.is_finalising() || !process_pin())
        return;
    runtime_finalise(&python_runtime);
    process_unpin();
}

static void find_python(const struct image *image, uint32_t module)
{
    static bool program_is_python;
    bool is_program = image->map == image_of_program();
    if (is_program)
        program_is_python = modules_is_called(module, "python");
    if (!function_in(image, "PyEval_EvalCode") && !function_in(image, strangers[0][0]))
        return;
    bool is_alone = is_program
                        ? program_is_python
                        : strncmp(modules_file_name(module), "libpython", strlen("libpython")) == 0;
    struct interpreter found = {
        .is_program = is_program, .is_alone = is_alone, .ends_process = program_is_python};
    if (python.module && python.module != module && modules_is_loaded(python.module)) {
        // A library that needs libpython binds to the program's own interpreter, if it has one.
        if (!python.is_program)
            warn(module, "another was loaded first");
        return;
    }
    const char *obstacle = examine(image, &found);
    if (obstacle) {
        warn(module, obstacle);
        return;
    }
    if (code_is_watched(found.code_type))
        return;
    python = found;
    code_watch();
    objects_watch();
    python.module = module;
    runtime_start(&python_runtime, 0, &python.landmarks);
    if (python.ends_process && !clean_up_test)
        clean_up_test = is_cleaning_up;
}
RUNTIME_FINDER(find_python);
