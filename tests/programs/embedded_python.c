// Python, to be linked statically along with an allocator.
// flags: -no-pie -Wl,-E $(/usr/bin/python3-config --configdir)/libpython3*[0-9].a -lexpat -lz -lm
// flags: -Wl,--unresolved-symbols=ignore-in-object-files
// Debian 13 leaves the code for SHA-2 out of that archive, and no test asks for it.
int Py_BytesMain(int count, char **arguments);

int main(int count, char **arguments)
{
    return Py_BytesMain(count, arguments);
}
