// What the headers remember between calls: settings, registered memory, arrays and the like.
//
// Objects built by different releases share one list when they are in one process. So the layouts of the
// list, of a record and of each kind's contents are fixed, as are the keys, the locking and the use of
// malloc. To keep something else, add a kind at the end.
#pragma once

#include "errors.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum __isokern_record_kind {
    __isokern_setting_record,
    __isokern_registered_record,
    __isokern_pool_record,
    __isokern_array_record,
    __isokern_mipmap_record,
    __isokern_texture_record,
    __isokern_surface_record
};

// Its contents follow it, and are what a handle points to.
struct __isokern_record {
    struct __isokern_record *next;
    int kind, device;
    // The addresses or numbers by which it is found.
    uintptr_t key, keys;
};

// Weak, so that all of a program's files share one list.
struct __isokern_record_list {
    struct __isokern_record *first;
    char is_locked;
};
__attribute__((weak, visibility("default"))) struct __isokern_record_list __isokern_records;

static inline void __isokern_lock_records(void) {
    while (__atomic_test_and_set(&__isokern_records.is_locked, __ATOMIC_ACQUIRE)) sched_yield();
}

static inline void __isokern_unlock_records(void) { __atomic_clear(&__isokern_records.is_locked, __ATOMIC_RELEASE); }

static inline struct __isokern_record *__isokern_record_of(const void *contents) {
    return (struct __isokern_record *)contents - 1;
}

// Gives the link to a record that has one of these keys, or else the last link. The list is locked.
static inline struct __isokern_record **__isokern_link_to(int kind, uintptr_t key, uintptr_t keys) {
    struct __isokern_record **link = &__isokern_records.first;
    while (*link && !((*link)->kind == kind && (key - (*link)->key < (*link)->keys || (*link)->key - key < keys)))
        link = &(*link)->next;
    return link;
}

// Gives the contents, or null.
static inline void *__isokern_recall(int kind, uintptr_t key) {
    __isokern_lock_records();
    struct __isokern_record *record = *__isokern_link_to(kind, key, 1);
    __isokern_unlock_records();
    return record ? record + 1 : NULL;
}

// Adds a record unless one has any of the keys, and gives the contents of whichever is then there.
// With no keys, the contents' own address is the key. It gives null when memory runs out.
static inline void *__isokern_remember(int kind, int device, uintptr_t key, uintptr_t keys, const void *contents,
                                       size_t bytes, int *is_new) {
    struct __isokern_record *record = (struct __isokern_record *)malloc(sizeof *record + bytes), *kept;
    if (!record) return NULL;
    struct __isokern_record head = {NULL, kind, device, keys ? key : (uintptr_t)(record + 1), keys ? keys : 1};
    *record = head;
    if (bytes) memcpy(record + 1, contents, bytes);
    __isokern_lock_records();
    struct __isokern_record **link = __isokern_link_to(kind, head.key, head.keys);
    if (!*link) *link = record;
    kept = *link;
    __isokern_unlock_records();
    if (is_new) *is_new = kept == record;
    if (kept != record) free(record);
    return kept + 1;
}

// Tells whether there was a record with this as its first key.
static inline int __isokern_forget(int kind, uintptr_t key) {
    __isokern_lock_records();
    struct __isokern_record **link = __isokern_link_to(kind, key, 1), *record = *link;
    int is_found = record && record->key == key;
    if (is_found) *link = record->next;
    __isokern_unlock_records();
    if (is_found) free(record);
    return is_found;
}

// As in CUDA, pools outlast a reset.
static inline void __isokern_forget_device(int device) {
    __isokern_lock_records();
    for (struct __isokern_record **link = &__isokern_records.first; *link;) {
        struct __isokern_record *record = *link;
        if (record->device == device && record->kind != __isokern_pool_record) {
            *link = record->next;
            free(record);
        } else {
            link = &record->next;
        }
    }
    __isokern_unlock_records();
}
