// What hooks call to follow descriptors. All of it keeps errno, ignores a negative descriptor,
// and does nothing in a vfork child, whose descriptors are its own.
#pragma once

#include "preload/handles/track.h"

#include <stdio.h>

// Call it before making such a child. Only a thread that has need ask the kernel who it is.
void descriptors_expect_borrower(void);

// Each returns `descriptor`.
int descriptors_opened_file(struct call call, int descriptor, const char *path);
int descriptors_opened_socket(struct call call, int descriptor,
                              const struct ledger_socket_label *label);
// `peer` is the whole sockaddr, or NULL if the caller does not have it.
int descriptors_accepted(struct call call, int descriptor, int listener, const void *peer,
                         size_t peer_bytes);
// `original` is -1 for a descriptor that came from another process.
int descriptors_copied(struct call call, int descriptor, int original);

// `address` is the peer's sockaddr. With NULL, the socket is labelled with its own.
void descriptors_set_socket_role(int descriptor, enum ledger_socket_role role, const void *address,
                                 size_t address_bytes);

// Ends a track_begin around a call that opens a stream, whose buffers then show under it.
void descriptors_end_stream(struct acquisition acquisition, int descriptor, const char *path);

// -1 for no stream, or one in memory. Unlike fileno, it keeps errno.
static inline int descriptors_of_stream(const FILE *stream)
{
    return stream ? stream->_fileno : -1;
}

// Copies a file's label to `text`. Empty if it is unknown or longer than `room`.
struct label descriptors_path(int descriptor, char *text, size_t room);

// Notes the stack that wrote to the descriptor, if it is a socket.
void descriptors_used(const uintptr_t *frame, int descriptor);

// The first comes before the real close, after which another thread may be given the number. It
// returns whether the second is needed once the close has succeeded.
bool descriptors_closing(int descriptor);
void descriptors_closed_unknown(int descriptor);

// Takes the arguments of close_range.
void descriptors_closing_range(unsigned first, unsigned last, int flags);

// Of its own. Only while it lives can the recorder learn their states.
bool descriptors_has_had_socket(void);
