namespace search
{
struct Index {
    __attribute__((noinline)) void grow(int count)
    {
        terms = new int[count];
        terms[0] = count;
    }
    int *volatile terms;
};
} // namespace search

int main(int count, char **)
{
    search::Index().grow(count * 25);
}
