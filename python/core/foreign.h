// foreign.h: the layouts of DLPack's tensors and of Arrow's schemas, as their specifications fix
// them.
#ifndef WARPFOLD_PYTHON_FOREIGN_H
#define WARPFOLD_PYTHON_FOREIGN_H

#include <stdint.h>

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BOOL = 6 };

// A capsule named "dltensor" points at a struct that begins with this.
typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; // in values; NULL for C order
    uint64_t byte_offset;
} dl_tensor;

// And one named "dltensor_versioned" at this.
typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

// How a struct ArrowArrayStream begins.
typedef struct arrow_stream_head {
    int (*get_schema)(struct arrow_stream_head *, struct ArrowSchema *out);
} arrow_stream_head;

#endif
