// Three causes, each of which leaks at several lines: a cycle, a map and a lost pair of strings.
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <unistd.h>
#include <vector>

struct Query;
struct Plan {
    std::shared_ptr<Query> query;
    std::vector<int> steps;
};
struct Query {
    std::shared_ptr<Plan> plan;
};

std::map<int, std::vector<char>> answers;
char *volatile last_copy;

__attribute__((noinline)) void add_steps(Plan &plan)
{
    plan.steps.resize(300);
}

__attribute__((noinline)) void plan_query()
{
    auto query = std::make_shared<Query>();
    query->plan = std::make_shared<Plan>();
    query->plan->query = query;
    add_steps(*query->plan);
}

__attribute__((noinline)) std::vector<char> render()
{
    return std::vector<char>(3000);
}

__attribute__((noinline)) void remember(int key)
{
    answers.emplace(key, render());
}

__attribute__((noinline)) void copy_header(const std::string &name, const std::string &value)
{
    last_copy = strdup(name.c_str());
    last_copy = strdup(value.c_str());
    last_copy = nullptr;
}

int main()
{
    for (int request = 0; request < 150; request++, usleep(10000)) {
        plan_query();
        remember(request);
        copy_header("host", std::to_string(request));
    }
    _exit(0);
}
