// view.c: the type View, which borrows an array through the buffer protocol or DLPack.
//
// BufferError means that the library cannot read the array as it lies, and a copy has to be made.
#include "arrow_abi.h"
#include "core.h"
#include "dlpack.h"

static bool refuse(const char *why) {
    PyErr_SetString(PyExc_BufferError, why);
    return false;
}

static bool find_type(int code, int64_t bytes, wf_type *out) {
    int step = bytes == 1 ? 0 : bytes == 2 ? 2 : bytes == 4 ? 4 : bytes == 8 ? 6 : -1;
    if (code == DL_BOOL && bytes == 1) {
        *out = WF_BOOL;
    } else if (code == DL_FLOAT && step >= 4) {
        *out = bytes == 4 ? WF_F32 : WF_F64;
    } else if ((code == DL_INT || code == DL_UINT) && step >= 0) {
        *out = (wf_type)(WF_I8 + step + (code == DL_UINT));
    } else {
        return refuse("the values are not bools, integers, floats or doubles");
    }
    return true;
}

static int code_of(const char *format) {
    if (!format) return DL_UINT;
    if (*format == '@' || *format == '=' || *format == '<') format++;
    if (!*format || format[1]) return -1;
    if (*format == 'd' || *format == 'f') return DL_FLOAT;
    if (*format == '?') return DL_BOOL;
    return strchr("bhilqn", *format) ? DL_INT : strchr("BHILQN", *format) ? DL_UINT : -1;
}

// Strides are in bytes, or NULL for C order.
static bool take_layout(view_object *self, const int64_t *strides, int64_t size) {
    self->count = 1;
    for (int i = 0; i < self->rank; i++) self->count *= (uint64_t)self->shape[i];
    for (int64_t i = self->rank - 1, dense = size; i >= 0; dense *= self->shape[i--])
        self->strides[i] = strides ? strides[i] : dense;
    if (self->any_layout) return true;
    for (int i = self->rank - 1; strides && self->count && i >= 0; size *= self->shape[i--]) {
        if (self->shape[i] == 1 || strides[i] == size) continue;
        if (i > 0 || self->memory != WF_HOST_MEMORY) return refuse("the values are not in C order");
        self->strided = true;
        self->stride = strides[0];
    }
    return true;
}

// With `as_pairs`, complex numbers are a last dimension of two.
static bool take_buffer(view_object *self, PyObject *array, bool as_pairs) {
    Py_buffer *buffer = &self->buffer;
    if (PyObject_GetBuffer(array, buffer, PyBUF_RECORDS_RO) < 0) return false;
    if (buffer->ndim > MOST_DIMENSIONS) return refuse("the array has too many dimensions");
    int64_t strides[MOST_DIMENSIONS] = {0};
    self->values = buffer->buf;
    self->read_only = buffer->readonly;
    self->rank = buffer->ndim;
    for (int i = 0; i < self->rank; i++) {
        self->shape[i] = buffer->shape[i];
        if (buffer->strides) strides[i] = buffer->strides[i];
    }
    as_pairs = as_pairs && buffer->format && *buffer->format == 'Z' && self->rank < MOST_DIMENSIONS;
    int64_t size = buffer->itemsize >> as_pairs;
    if (as_pairs) {
        strides[self->rank] = size;
        self->shape[self->rank++] = 2;
    }
    return find_type(code_of(as_pairs ? buffer->format + 1 : buffer->format), size, &self->type) &&
           take_layout(self, buffer->strides ? strides : NULL, size);
}

static const dl_tensor *tensor_of(PyObject *capsule, bool *read_only) {
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const dl_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    *read_only = versioned->major == 1 && versioned->flags & DL_READ_ONLY;
    if (versioned->major == 1) return &versioned->tensor;
    PyErr_Format(PyExc_TypeError, "DLPack %u is newer than this Warpfold", versioned->major);
    return NULL;
}

// The capsule is kept and never marked as used, so its own destructor frees the tensor.
static bool take_capsule(view_object *self, PyObject *capsule) {
    const dl_tensor *tensor = tensor_of(capsule, &self->read_only);
    if (!tensor) return false;
    self->capsule = Py_NewRef(capsule);
    if (tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED) {
        self->memory = WF_CUDA_MEMORY;
    } else if (tensor->device_type != DL_CPU && tensor->device_type != DL_CUDA_HOST) {
        PyErr_SetString(PyExc_TypeError, "the array is neither on the host nor on a CUDA device");
        return false;
    }
    if (tensor->rank > MOST_DIMENSIONS) return refuse("the array has too many dimensions");
    int64_t strides[MOST_DIMENSIONS] = {0}, size = tensor->bits % 8 ? 0 : tensor->bits / 8;
    self->values = (const void *)((uintptr_t)tensor->data + tensor->byte_offset);
    self->rank = tensor->rank;
    for (int i = 0; i < self->rank; i++) {
        self->shape[i] = tensor->shape[i];
        if (tensor->strides) strides[i] = tensor->strides[i] * size;
    }
    return find_type(tensor->lanes == 1 ? tensor->code : -1, size, &self->type) &&
           take_layout(self, tensor->strides ? strides : NULL, size);
}

// View(array), or View(array, True) for a Workspace, which takes any strides.
static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *array = PyTuple_GetItem(arguments, 0);
    view_object *self = array ? new_object(type) : NULL;
    if (self) self->any_layout = PyTuple_Size(arguments) > 1;
    if (self && !(PyCapsule_CheckExact(array) ? take_capsule(self, array)
                                              : take_buffer(self, array, false)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

// A subclass may have a mask or units, which its buffer does not show.
static bool is_ndarray(PyObject *array) {
    static PyObject *ndarray; // NOLINT: found once, under the GIL
    if (!ndarray) {
        PyObject *numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
        if (numpy && !(ndarray = PyObject_GetAttrString(numpy, "ndarray"))) PyErr_Clear();
    }
    return (PyObject *)Py_TYPE(array) == ndarray;
}

view_object *view_if_plain(PyObject *array, const wf_declaration *declared, int leading) {
    if (declared->is_open || !is_ndarray(array)) return NULL;
    view_object *self = new_object(view_type);
    bool suits = self && take_buffer(self, array, declared->is_complex) &&
                 self->rank == leading + declared->rank;
    for (int i = 0; suits && i < declared->rank; i++)
        suits = self->shape[leading + i] == declared->extents[i];
    if (suits) return self;
    PyErr_Clear();
    Py_XDECREF((PyObject *)self);
    return NULL;
}

static void destroy(PyObject *opaque) {
    view_object *self = (view_object *)opaque;
    if (self->buffer.obj) PyBuffer_Release(&self->buffer);
    Py_XDECREF(self->capsule);
    free_object(opaque);
}

static PyObject *get_type(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_FromLong(((view_object *)self)->type);
}

static PyObject *get_on_gpu(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(((view_object *)self)->memory == WF_CUDA_MEMORY);
}

static PyObject *get_is_flat(PyObject *opaque, void *unused) {
    (void)unused;
    const view_object *self = (view_object *)opaque;
    return PyBool_FromLong(!self->strided || self->count == (uint64_t)self->shape[0]);
}

static PyObject *get_is_strided(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(((view_object *)self)->strided);
}

static PyObject *get_shape(PyObject *opaque, void *unused) {
    (void)unused;
    const view_object *self = (view_object *)opaque;
    PyObject *shape = PyTuple_New(self->rank);
    for (int i = 0; shape && i < self->rank; i++) {
        PyObject *extent = PyLong_FromLongLong(self->shape[i]);
        if (!extent || PyTuple_SetItem(shape, i, extent) < 0) Py_CLEAR(shape);
    }
    return shape;
}

// The format string of the schema, or of the stream, in a capsule. The capsule stays usable.
PyObject *arrow_format(PyObject *module, PyObject *capsule) {
    (void)module;
    if (PyCapsule_IsValid(capsule, "arrow_schema"))
        return string_of(
            ((struct ArrowSchema *)PyCapsule_GetPointer(capsule, "arrow_schema"))->format);
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return NULL;
    struct ArrowSchema schema;
    if (stream->get_schema(stream, &schema) != 0)
        return raise_failure(WF_EIO, &(wf_error){"the Arrow stream has no schema"});
    PyObject *format = string_of(schema.format);
    schema.release(&schema);
    return format;
}

static PyGetSetDef members[] = {
    {"type", .get = get_type},       {"on_gpu", .get = get_on_gpu},
    {"is_flat", .get = get_is_flat}, {"is_strided", .get = get_is_strided},
    {"shape", .get = get_shape},     {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_getset, members}, {0}};
PyType_Spec view_spec = {"warpfold._core.View", sizeof(view_object), 0, Py_TPFLAGS_DEFAULT, slots};
