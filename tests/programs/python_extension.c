// An extension module that calls back into Python, and loses blocks.
// flags: -shared -fPIC -idirafter $(echo /usr/include/python3.*/ | cut -d" " -f1)
#include <Python.h>

static void *volatile last;

static PyObject *call_back(PyObject *module __attribute__((unused)), PyObject *function)
{
    PyObject *result = PyObject_CallNoArgs(function);
    last = NULL;
    return result;
}

static PyObject *tokenise(PyObject *module __attribute__((unused)),
                          PyObject *unused __attribute__((unused)))
{
    PyThreadState *state = PyEval_SaveThread();
    last = malloc(300); // FAULT
    last = NULL;
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_python_extension(void)
{
    static PyMethodDef methods[] = {
        {"call_back", call_back, METH_O, NULL}, {"tokenise", tokenise, METH_NOARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "python_extension",
                                 .m_methods = methods};
    return PyModule_Create(&module);
}
