// What a class is to JDBC and to the other libraries. Nothing here loads a class or runs Java code.
#pragma once

#include "runtimes/jvm/library/jvm.h"

enum jdbc_types {
    JDBC_STATEMENT = 1,
    JDBC_CONNECTION = 2,
    JDBC_DRIVER = 4,
    JDBC_SOURCE = 8, // A DataSource or a PooledConnection.
    JDBC_RESULT = 16,
    JDBC_METADATA = 32,
};

enum { MAX_DELEGATES = 4, MAX_KNOWN_FIELDS = 12 };

struct known_field {
    const char *name; // Not terminated. Where it lies is the key.
    jfieldID id;      // NULL if the class has no such field.
    char type;        // The first letter of its signature.
};

struct class_facts {
    unsigned types;
    uint32_t vendor;
    bool is_closed_in_sight;
    bool is_listed; // It or a superclass, in libraries.c.
    enum ledger_label_format sql_format;
    // The fields in which a statement could hold a statement, or a connection a connection.
    size_t delegate_count;
    jfieldID delegates[MAX_DELEGATES];
    _Atomic size_t field_count; // For paths.c.
    struct known_field fields[MAX_KNOWN_FIELDS];
    char name[CLASS_NAME_BYTES];
};

unsigned classes_jdbc_types(JNIEnv *env, jclass class);

// The same for all classes of one maker, such as org.postgresql. Zero if it cannot be told.
uint32_t classes_vendor(const char *class_name);

// They last as long as the class, whose tag is their address. Never NULL.
const struct class_facts *classes_facts_of(JNIEnv *env, jobject object);

// What a pool's or a proxy's object passes its calls on to. NULL for a driver's own.
jobject classes_delegate(JNIEnv *env, const struct class_facts *facts, jobject object);
