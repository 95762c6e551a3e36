// Makes labels out of what drivers and pools are given. Each edits its text, and returns the label.
#pragma once

// A JDBC URL without anything that could be a password.
const char *labels_of_url(char *url);

// The host and port in an HTTP route's toString().
const char *labels_of_route(char *route);

// The JVM writes a character beyond U+FFFF as two surrogates, which UTF-8 does not allow.
void labels_to_utf8(char *text);
