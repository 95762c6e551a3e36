// Work for a compiler: the standard library's heavier templates.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

std::vector<std::string> commonest_words(const std::string &text)
{
    const std::regex word("[a-z]+");
    std::map<std::string, int> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
        counts[match->str()]++;

    std::vector<std::string> words(counts.size());
    std::transform(counts.begin(), counts.end(), words.begin(),
                   [](const auto &entry) { return entry.first; });
    std::stable_sort(words.begin(), words.end(),
                     [&](const auto &a, const auto &b) { return counts[a] > counts[b]; });
    return words;
}
