// With -XX:+CrashOnOutOfMemoryError or -XX:+ExitOnOutOfMemoryError, as Solr and OpenSearch may run,
// HotSpot ends before it tells JVMTI. It only prints the cause, so that is where to learn it.
#pragma once

#include "preload/loader/image.h"

void last_words_listen(const struct image *libjvm);
