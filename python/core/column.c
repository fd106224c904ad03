// column.c: the type Column, which owns one array of a run's rows. On the host it is a buffer of
// bytes, and on a GPU it is exported through DLPack.
#include "core.h"
#include "dlpack.h"

typedef struct column_object {
    PyObject base;
    wf_rows_column column; // the offsets' object has a copy, and keeps `values` alive
    PyObject *values;
    unsigned fork_count; // when it was made
    wf_type type;
    int rank;
    int64_t shape[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
    int64_t pair_strides[MOST_DIMENSIONS]; // once it is exported as complex numbers
} column_object;

static size_t size_of(wf_type type) {
    return type == WF_BOOL ? 1 : type == WF_F32 ? 4 : type == WF_F64 ? 8 : 1U << (type - WF_I8) / 2;
}

static column_object *new_column(const wf_rows_column *column, wf_type type, int rank,
                                 const int32_t *extents) {
    column_object *self = new_object(column_type);
    if (!self) return NULL;
    self->column = *column;
    self->fork_count = fork_count;
    self->type = type;
    self->rank = 1 + rank;
    self->strides[rank] = 1;
    for (int i = rank; i > 0; i--) {
        self->shape[i] = extents[i - 1];
        self->strides[i - 1] = self->strides[i] * self->shape[i];
    }
    self->shape[0] = (int64_t)(column->size / size_of(type)) / self->strides[0];
    return self;
}

PyObject *wrap_column(wf_rows_column *column, const wf_declaration *field) {
    column_object *values = new_column(column, field->type, field->rank, field->extents),
                  *offsets = NULL;
    if (!values) {
        wf_rows_column_release(column);
        return NULL;
    }
    if (column->offsets) {
        wf_rows_column ends = {.values = column->offsets,
                               .size = (column->rows + 1) * sizeof(int64_t),
                               .device = column->device};
        offsets = new_column(&ends, WF_I64, 0, NULL);
        if (!offsets) {
            Py_DECREF((PyObject *)values);
            return NULL;
        }
        offsets->values = Py_NewRef((PyObject *)values);
    }
    return Py_BuildValue("KNN", (unsigned long long)column->rows, values,
                         offsets ? (PyObject *)offsets : Py_NewRef(Py_None));
}

// After a fork another thread may have held a lock that a release needs.
static void destroy(PyObject *opaque) {
    column_object *self = (column_object *)opaque;
    if (self->fork_count == fork_count) wf_rows_column_release(&self->column);
    Py_XDECREF(self->values);
    free_object(opaque);
}

static int get_buffer(PyObject *opaque, Py_buffer *view, int flags) {
    const wf_rows_column *column = &((column_object *)opaque)->column;
    if (column->device < 0)
        return PyBuffer_FillInfo(view, opaque, column->values, (Py_ssize_t)column->size, 0, flags);
    view->obj = NULL;
    PyErr_SetString(PyExc_BufferError, "these rows are on a GPU");
    return -1;
}

// A consumer may let go on any thread, and even after Python has ended.
static void let_go(void *managed, void *owner) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)owner);
        PyGILState_Release(state);
    }
    free(managed);
}

static void delete_versioned(dl_versioned *managed) { let_go(managed, managed->context); }
static void delete_legacy(dl_legacy *managed) { let_go(managed, managed->context); }

// A consumer renames the capsule, and then calls the deleter itself.
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        delete_legacy(PyCapsule_GetPointer(capsule, "dltensor"));
    if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        delete_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

// export(versioned, as_complex): a DLPack capsule.
static PyObject *export_tensor(PyObject *opaque, PyObject *arguments) {
    column_object *self = (column_object *)opaque;
    int is_new, as_complex;
    if (!PyArg_ParseTuple(arguments, "pp", &is_new, &as_complex)) return NULL;
    wf_type type = self->type;
    int code = type == WF_BOOL      ? DL_BOOL
               : type >= WF_F32     ? DL_FLOAT
               : (type - WF_I8) % 2 ? DL_UINT
                                    : DL_INT;
    int device = self->column.device;
    dl_tensor tensor = {self->column.values,
                        device < 0 ? DL_CPU : DL_CUDA,
                        device < 0 ? 0 : device,
                        self->rank,
                        (uint8_t)code,
                        (uint8_t)(8 * size_of(type)),
                        1,
                        self->shape,
                        self->strides,
                        0};
    if (as_complex) {
        tensor.rank--;
        tensor.code = DL_COMPLEX;
        tensor.bits *= 2;
        tensor.strides = self->pair_strides;
        for (int i = 0; i < tensor.rank; i++) self->pair_strides[i] = self->strides[i] / 2;
    }
    void *managed = malloc(is_new ? sizeof(dl_versioned) : sizeof(dl_legacy));
    if (!managed) return PyErr_NoMemory();
    if (is_new) {
        *(dl_versioned *)managed =
            (dl_versioned){1, 0, Py_NewRef(opaque), delete_versioned, 0, tensor};
    } else {
        *(dl_legacy *)managed = (dl_legacy){tensor, Py_NewRef(opaque), delete_legacy};
    }
    PyObject *capsule =
        PyCapsule_New(managed, is_new ? "dltensor_versioned" : "dltensor", destroy_capsule);
    if (!capsule) let_go(managed, opaque);
    return capsule;
}

// reshape(shape): the same values, which it keeps alive.
static PyObject *reshape(PyObject *opaque, PyObject *shape) {
    const column_object *self = (column_object *)opaque;
    Py_ssize_t rank = PyTuple_Size(shape);
    if (rank < 0 || rank > MOST_DIMENSIONS) return PyErr_Format(PyExc_ValueError, "no such shape");
    wf_rows_column shared = self->column;
    shared.owner = NULL;
    column_object *other = new_column(&shared, self->type, 0, NULL);
    if (!other) return NULL;
    other->values = Py_NewRef(opaque);
    int64_t count = other->shape[0], stride = 1;
    bool fits = true;
    other->rank = (int)rank;
    while (rank-- && fits) {
        other->strides[rank] = stride;
        other->shape[rank] = PyLong_AsLongLong(PyTuple_GetItem(shape, rank));
        fits =
            other->shape[rank] >= 0 && !__builtin_mul_overflow(stride, other->shape[rank], &stride);
    }
    if (fits && stride == count) return (PyObject *)other;
    Py_DECREF((PyObject *)other);
    return PyErr_Format(PyExc_ValueError, "%lld values cannot take this shape", (long long)count);
}

// layout(): the CUDA device or -1, the address, and the length.
static PyObject *get_layout(PyObject *opaque, PyObject *unused) {
    (void)unused;
    const column_object *self = (column_object *)opaque;
    return Py_BuildValue("iNL", self->column.device, PyLong_FromVoidPtr(self->column.values),
                         (long long)self->shape[0]);
}

static PyMethodDef methods[] = {{"export", export_tensor, METH_VARARGS, NULL},
                                {"reshape", reshape, METH_O, NULL},
                                {"layout", get_layout, METH_NOARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy}, {Py_bf_getbuffer, get_buffer}, {Py_tp_methods, methods}, {0}};
PyType_Spec column_spec = {"warpfold._core.Column", sizeof(column_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
