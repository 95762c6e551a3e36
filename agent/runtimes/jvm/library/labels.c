#include "runtimes/jvm/library/labels.h"

#include <stdbool.h>
#include <string.h>

// The top four bits of a surrogate's ten are in its second byte, and the rest in its third.
static int surrogate_bits(const unsigned char *at, unsigned half)
{
    return at[0] == 0xed && (at[1] & 0xf0) == half && at[2] ? (at[1] & 15) << 6 | (at[2] & 63) : -1;
}

void labels_to_utf8(char *text)
{
    enum { HIGH = 0xa0, LOW = 0xb0 };
    char *to = strchr(text, 0xed);
    if (!to)
        return;
    for (const unsigned char *from = (unsigned char *)to; *from;) {
        int high = surrogate_bits(from, HIGH);
        int low = high < 0 ? -1 : surrogate_bits(from + 3, LOW);
        if (low < 0) {
            *to++ = (char)*from++;
            continue;
        }
        int point = 0x10000 + (high << 10 | low);
        *to++ = (char)(0xf0 | point >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = (char)(0x80 | (point >> shift & 63));
        from += 6;
    }
    *to = '\0';
}

static size_t address_bytes(const char *text)
{
    size_t bytes = 0;
    while ((unsigned char)text[bytes] >= 0x80 ||
           (text[bytes] && strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                  "_-.,:/[]~",
                                  text[bytes])))
        bytes++;
    return bytes;
}

// In these drivers' URLs, a name or a path may stand where others have "user/password".
static bool takes_path(const char *url)
{
    static const char *const starts[] = {"jdbc:sqlite:", "jdbc:h2:",     "jdbc:hsqldb:",
                                         "jdbc:derby:",  "jdbc:duckdb:", "jdbc:postgresql:"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(url, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

// Only an address is kept: what follows // or an @, or a path, for as long as it is plain. A
// password may hold any character, so where an @ follows properties only the driver's name is safe.
const char *labels_of_url(char *url)
{
    char *rest = strncmp(url, "jdbc:", strlen("jdbc:")) ? NULL : strchr(url + strlen("jdbc:"), ':');
    if (!rest || url + address_bytes(url) < rest)
        return "";
    rest += 1 + strspn(rest + 1, "/");
    char *at = strrchr(rest, '@');
    bool is_clear = !at || at < rest + strcspn(rest, "?;(=&");
    if (at)
        memmove(rest, at + 1, strlen(at));
    rest[is_clear ? address_bytes(rest) : 0] = '\0';
    if (!at && !takes_path(url) && !strstr(url, "://"))
        *rest = '\0';
    return url;
}

// "{}->http://proxy:3128->http://host:80" or "HostConfiguration[host=http://host:80, ...]".
const char *labels_of_route(char *route)
{
    char *last_hop = strrchr(route, '>');
    char *host = strstr(last_hop ? last_hop : route, "://");
    if (!host)
        return "";
    host += strlen("://");
    size_t length = strcspn(host, ",");
    host[length - (!last_hop && !host[length] && length > 0)] = '\0';
    return host;
}
