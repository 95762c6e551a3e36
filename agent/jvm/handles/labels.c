#include "jvm/handles/labels.h"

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

// Drivers take passwords after ? or ; or as key=value, and before an @. A password may itself hold
// any of these, so where both forms appear only the driver's name is safe.
const char *labels_of_url(char *url)
{
    char *rest = strchr(url, ':');
    rest = rest ? strchr(rest + 1, ':') : NULL;
    if (!rest)
        return "";
    rest += 1 + strspn(rest + 1, "/");
    char *properties = rest + strcspn(rest, "?;(=&");
    char *at = strrchr(rest, '@');
    *properties = '\0';
    if (at > properties)
        *rest = '\0';
    else if (at)
        memmove(rest, at + 1, strlen(at));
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
