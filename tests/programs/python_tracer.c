// A library that counts live floats through the tracer of references, which Python has from 3.13.
// flags: -shared -fPIC -idirafter $(echo /usr/include/python3.*/ | cut -d" " -f1)
#include <Python.h>

static int alive;

#if PY_MINOR_VERSION >= 13
static int trace(PyObject *object, PyRefTracerEvent event, void *unused)
{
    (void)unused;
    if (PyFloat_CheckExact(object))
        alive += (event == PyRefTracer_CREATE) - (event == PyRefTracer_DESTROY);
    return 0;
}

void start(void)
{
    PyRefTracer_SetTracer(trace, NULL);
}
#endif

int count_alive(void)
{
    return alive;
}
