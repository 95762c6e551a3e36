// python_host SCRIPT LIBRARY...: loads each interpreter, runs the script in it and unloads it.
// The last is never finalised.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) void run_script(void *library, const char *script)
{
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    if (((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(script) != 0)
        exit(1);
}

int main(int count, char **arguments)
{
    for (int turn = 2; turn < count; turn++) {
        void *library = dlopen(arguments[turn], RTLD_NOW | RTLD_GLOBAL);
        if (!library)
            break;
        run_script(library, arguments[1]);
        if (turn == count - 1)
            return 0;
        ((void (*)(void))dlsym(library, "Py_Finalize"))();
        dlclose(library);
        fclose(tmpfile());
    }
    return 2;
}
