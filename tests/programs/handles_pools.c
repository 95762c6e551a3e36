// flags: $(pkg-config --cflags-only-I --libs apr-util-1 apr-1 libcurl)
#include "scenario.h"

#include <apr_reslist.h>
#include <curl/curl.h>

// Every list hands out the values 1, 2, 3...
static apr_status_t construct(void **resource, void *count, apr_pool_t *pool)
{
    (void)pool;
    *resource = (void *)++*(uintptr_t *)count;
    return APR_SUCCESS;
}

static apr_status_t destruct(void *resource, void *count, apr_pool_t *pool)
{
    (void)resource, (void)count, (void)pool;
    return APR_SUCCESS;
}

static apr_reslist_t *list_of(int most)
{
    apr_pool_t *pool = NULL;
    apr_reslist_t *list = NULL;
    CHECK(apr_initialize() == APR_SUCCESS && apr_pool_create(&pool, NULL) == APR_SUCCESS);
    CHECK(apr_reslist_create(&list, 0, most, most, 0, construct, destruct,
                             apr_pcalloc(pool, sizeof(uintptr_t)), pool) == APR_SUCCESS);
    apr_reslist_timeout_set(list, 1000);
    return list;
}

static void *borrow(apr_reslist_t *list)
{
    void *resource = NULL;
    apr_reslist_acquire(list, &resource);
    return resource;
}

SCENARIO(reslists)
{
    apr_reslist_t *full = list_of(5);
    apr_reslist_t *other = list_of(5);
    while (borrow(full)) {
    }
    apr_reslist_release(other, borrow(other));
    apr_reslist_invalidate(other, borrow(other));
    borrow(other);
    EXPECT("lease", apr_reslist_acquired_count(full) + apr_reslist_acquired_count(other));
}

static CURL *fetch(void)
{
    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, "file:///dev/null");
    curl_easy_setopt(easy, CURLOPT_PASSWORD, "hunter2");
    CHECK(curl_easy_perform(easy) == CURLE_OK);
    return easy;
}

SCENARIO(curl_cleaned_up)
{
    curl_easy_cleanup(fetch());
    curl_multi_cleanup(curl_multi_init());
    curl_share_cleanup(curl_share_init());
}

SCENARIO(curl_kept)
{
    CURL *easy = fetch();
    CURLM *multi = curl_multi_init();
    curl_multi_add_handle(multi, curl_easy_duphandle(easy));
    curl_multi_cleanup(multi);
    curl_multi_init();
    CURLSH *share = curl_share_init();
    curl_easy_setopt(easy, CURLOPT_SHARE, share);
    CHECK(curl_share_cleanup(share) == CURLSHE_IN_USE);
    EXPECT("lease", 4);
}
