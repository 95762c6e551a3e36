// What a class is to JDBC. Nothing here loads a class or runs Java code.
#pragma once

#include "runtimes/jvm/library/jvm.h"

enum jdbc_types {
    JDBC_STATEMENT = 1,
    JDBC_CONNECTION = 2,
    JDBC_DRIVER = 4,
    JDBC_SOURCE = 8, // A DataSource or a PooledConnection.
};

enum { MAX_DELEGATES = 4 };

struct class_facts {
    unsigned types;
    uint32_t vendor;
    bool is_closed_in_sight;
    enum ledger_label_format sql_format;
    // The fields in which a statement could hold a statement, or a connection a connection.
    size_t delegate_count;
    jfieldID delegates[MAX_DELEGATES];
    char name[CLASS_NAME_BYTES];
};

unsigned classes_jdbc_types(JNIEnv *env, jclass class);

// The same for all classes of one maker, such as org.postgresql. Zero if it cannot be told.
uint32_t classes_vendor(const char *class_name);

// They last as long as the class, whose tag is their address. Never NULL.
const struct class_facts *classes_facts_of(JNIEnv *env, jobject object);

// What a pool's or a proxy's object passes its calls on to. NULL for a driver's own.
jobject classes_delegate(JNIEnv *env, const struct class_facts *facts, jobject object);
