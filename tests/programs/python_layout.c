// Holds the row of layout.h for a version to the headers that this is compiled with.
// flags: -w -idirafter $(echo /usr/include/python3.*/ | cut -d" " -f1)
#define Py_BUILD_CORE 1
#include "../../agent/runtimes/python/layout.h"

#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SAME(ours, theirs)                  \
    if ((size_t)(ours) != (size_t)(theirs)) \
    printf("%s is %zu, not %zu\n", #ours, (size_t)(theirs), (size_t)(ours))
#define AT(ours, type, field) SAME(ours, offsetof(type, field))

static void check_frames(const struct python_layout *row)
{
    AT(row->state_thread, PyThreadState, thread_id);
#if PY_MINOR_VERSION == 10
    AT(row->state_frame, PyThreadState, frame);
    AT(row->state_cframe, PyThreadState, cframe);
    AT(row->cframe_previous, CFrame, previous);
    AT(row->frame_previous, PyFrameObject, f_back);
    AT(row->frame_code, PyFrameObject, f_code);
    AT(row->frame_instruction, PyFrameObject, f_lasti);
#else
    AT(row->frame_previous, _PyInterpreterFrame, previous);
    AT(row->frame_owner, _PyInterpreterFrame, owner);
    AT(row->code_bytes, PyCodeObject, co_code_adaptive);
    AT(row->code_first_traceable, PyCodeObject, _co_firsttraceable);
    SAME(PY_FRAME_OF_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(PY_FRAME_OF_EVALUATOR, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if PY_MINOR_VERSION == 11
    AT(row->frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(row->state_cframe, PyThreadState, cframe);
    AT(row->cframe_frame, _PyCFrame, current_frame);
    AT(row->cframe_previous, _PyCFrame, previous);
    AT(row->frame_code, _PyInterpreterFrame, f_code);
    AT(row->frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    AT(row->state_frame, PyThreadState, current_frame);
    AT(row->frame_code, _PyInterpreterFrame, f_executable);
    AT(row->frame_instruction, _PyInterpreterFrame, instr_ptr);
    AT(row->published_state, _PyRuntimeState, debug_offsets.thread_state.current_frame);
    AT(row->published_frame, _PyRuntimeState, debug_offsets.interpreter_frame.previous);
    AT(row->published_code, _PyRuntimeState, debug_offsets.code_object.filename);
#endif
}

static void check_objects(const struct python_layout *row)
{
    AT(row->code_name, PyCodeObject, co_name);
    AT(row->code_file, PyCodeObject, co_filename);
    AT(row->code_first_line, PyCodeObject, co_firstlineno);
    AT(row->code_lines, PyCodeObject, co_linetable);
    SAME(row->ascii_data, sizeof(PyASCIIObject));
    SAME(row->compact_data, sizeof(PyCompactUnicodeObject));
    AT(PY_OBJECT_TYPE, PyObject, ob_type);
    AT(PY_OBJECT_SIZE, PyVarObject, ob_size);
    AT(PY_OBJECT_SIZE, PyASCIIObject, length);
    AT(PY_BYTES_DATA, PyBytesObject, ob_sval);
    AT(PY_STR_STATE, PyASCIIObject, state);
    AT(PY_TYPE_NAME, PyTypeObject, tp_name);
    AT(PY_TYPE_BASIC_SIZE, PyTypeObject, tp_basicsize);
    AT(PY_TYPE_DEALLOC, PyTypeObject, tp_dealloc);
    AT(PY_TYPE_FLAGS, PyTypeObject, tp_flags);
    AT(PY_TYPE_DICT, PyTypeObject, tp_dict);
    AT(PY_TYPE_DICT_OFFSET, PyTypeObject, tp_dictoffset);
    AT(PY_DICT_KEYS, PyDictObject, ma_keys);
    AT(PY_DICT_VALUES, PyDictObject, ma_values);
    AT(PY_LIST_ITEMS, PyListObject, ob_item);
    AT(row->type_shared_keys, PyHeapTypeObject, ht_cached_keys);
    SAME(PY_TYPE_IS_METACLASS, Py_TPFLAGS_TYPE_SUBCLASS);
}

static void check_free_lists(const struct python_layout *row)
{
    SAME(row->type_bytes, sizeof(PyTypeObject));
    SAME(row->type_bytes <= PY_TYPE_MAX_BYTES, 1);
    SAME(PY_FLOAT_BYTES, sizeof(PyFloatObject));
#if PY_MINOR_VERSION >= 14
    AT(row->dict_watchers, PyDictObject, _ma_watcher_tag);
    SAME(row->recycled_int_bytes, sizeof(PyLongObject));
#elif PY_MINOR_VERSION >= 12
    AT(row->dict_watchers, PyDictObject, ma_version_tag);
#endif
}

int main(void)
{
    check_frames(python_layout_of(PY_MINOR_VERSION));
    check_objects(python_layout_of(PY_MINOR_VERSION));
    check_free_lists(python_layout_of(PY_MINOR_VERSION));
    puts("checked");
}
