#include "jvm/handles/labels.h"

#include <string.h>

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
