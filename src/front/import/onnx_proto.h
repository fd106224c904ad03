// onnx_proto.h: the parts of ONNX's messages that Warpfold reads. protobuf-c skips the rest.
//
// No message here holds its own kind, so however deep a file is, reading it is not.
#ifndef WF_FRONT_IMPORT_ONNX_PROTO_H
#define WF_FRONT_IMPORT_ONNX_PROTO_H

#include <protobuf-c/protobuf-c.h>

#include "front/import/file.h"

// clang-format off
// A message's fields, by rising number: X(message, ONE or MANY, number, type, C type, name, and the
// descriptor of a message). A string or a message that is absent is NULL.
#define WF_ONNX_dimension(X, m) X(m, ONE, 1, INT64, int64_t, size, NULL)
#define WF_ONNX_shape(X, m) X(m, MANY, 1, MESSAGE, wf_onnx_dimension *, dimensions, &dimension)
#define WF_ONNX_tensor_type(X, m)                                      \
    X(m, ONE, 1, INT32, int32_t, element, NULL)                        \
    X(m, ONE, 2, MESSAGE, wf_onnx_shape *, shape, &shape)
#define WF_ONNX_type(X, m) X(m, ONE, 1, MESSAGE, wf_onnx_tensor_type *, tensor, &tensor_type)
#define WF_ONNX_port(X, m)                                             \
    X(m, ONE, 1, STRING, char *, name, NULL)                           \
    X(m, ONE, 2, MESSAGE, wf_onnx_type *, type, &type)
#define WF_ONNX_tensor(X, m)                                           \
    X(m, MANY, 1, INT64, int64_t, dimensions, NULL)                    \
    X(m, ONE, 2, INT32, int32_t, element, NULL)                        \
    X(m, MANY, 4, FLOAT, float, floats, NULL)                          \
    X(m, MANY, 5, INT32, int32_t, ints, NULL)                          \
    X(m, MANY, 7, INT64, int64_t, longs, NULL)                         \
    X(m, ONE, 8, STRING, char *, name, NULL)                           \
    X(m, ONE, 9, BYTES, ProtobufCBinaryData, raw, NULL)                \
    X(m, MANY, 10, DOUBLE, double, doubles, NULL)                      \
    X(m, ONE, 14, INT32, int32_t, is_external, NULL)
#define WF_ONNX_attribute(X, m)                                        \
    X(m, ONE, 1, STRING, char *, name, NULL)                           \
    X(m, ONE, 2, FLOAT, float, real, NULL)                             \
    X(m, ONE, 3, INT64, int64_t, integer, NULL)                        \
    X(m, ONE, 4, STRING, char *, text, NULL)                           \
    X(m, ONE, 5, MESSAGE, wf_onnx_tensor *, tensor, &tensor)           \
    X(m, MANY, 7, FLOAT, float, reals, NULL)                           \
    X(m, MANY, 8, INT64, int64_t, integers, NULL)                      \
    X(m, MANY, 9, STRING, char *, texts, NULL)
#define WF_ONNX_node(X, m)                                             \
    X(m, MANY, 1, STRING, char *, inputs, NULL)                        \
    X(m, MANY, 2, STRING, char *, outputs, NULL)                       \
    X(m, ONE, 4, STRING, char *, op, NULL)                             \
    X(m, MANY, 5, MESSAGE, wf_onnx_attribute *, attributes, &attribute) \
    X(m, ONE, 7, STRING, char *, domain, NULL)
#define WF_ONNX_graph(X, m)                                            \
    X(m, MANY, 1, MESSAGE, wf_onnx_node *, nodes, &node)               \
    X(m, MANY, 5, MESSAGE, wf_onnx_tensor *, initializers, &tensor)    \
    X(m, MANY, 11, MESSAGE, wf_onnx_port *, inputs, &port)             \
    X(m, MANY, 12, MESSAGE, wf_onnx_port *, outputs, &port)
#define WF_ONNX_model(X, m) X(m, ONE, 7, MESSAGE, wf_onnx_graph *, graph, &graph)

#define WF_ONNX_MESSAGES(X) \
    X(dimension) X(shape) X(tensor_type) X(type) X(port) X(tensor) X(attribute) X(node) X(graph) X(model)

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define WF_ONNX_ONE(type, name) type name;
#define WF_ONNX_MANY(type, name) size_t n_##name; type *name;
#define WF_ONNX_AS_MEMBER(m, label, number, kind, type, name, inner) WF_ONNX_##label(type, name)
#define WF_ONNX_AS_STRUCT(m) typedef struct { ProtobufCMessage base; WF_ONNX_##m(WF_ONNX_AS_MEMBER, m) } wf_onnx_##m;
// NOLINTEND(bugprone-macro-parentheses)
WF_ONNX_MESSAGES(WF_ONNX_AS_STRUCT)
// clang-format on

enum { WF_ONNX_FLOAT = 1, WF_ONNX_INT32 = 6, WF_ONNX_INT64 = 7, WF_ONNX_DOUBLE = 11 };

// It lies in the file's arena.
const wf_onnx_graph *wf_onnx_unpack(const wf_import_file *);

#endif
