// onnx_proto.c: describes ONNX's messages to protobuf-c, so that the build needs no generator.
#include "front/import/onnx_proto.h"

// clang-format off
#define COUNTER_ONE(m, member) .label = PROTOBUF_C_LABEL_NONE
#define COUNTER_MANY(m, member) \
    .label = PROTOBUF_C_LABEL_REPEATED, .quantifier_offset = offsetof(wf_onnx_##m, n_##member)
#define AS_FIELD(m, how_many, number, kind, c_type, member, inner)                           \
    {.name = #member, .id = (number), COUNTER_##how_many(m, member),                         \
     .type = PROTOBUF_C_TYPE_##kind, .offset = offsetof(wf_onnx_##m, member), .descriptor = (inner)},
#define AS_PLACE(m, how_many, number, kind, c_type, member, inner) m##_at_##member,
#define AS_RANGE(m, how_many, number, kind, c_type, member, inner) {number, m##_at_##member},
#define AS_DESCRIPTOR(m)                                                                     \
    enum { WF_ONNX_##m(AS_PLACE, m) m##_count };                                             \
    static const ProtobufCFieldDescriptor m##_fields[] = {WF_ONNX_##m(AS_FIELD, m)};         \
    static const ProtobufCIntRange m##_ranges[] = {WF_ONNX_##m(AS_RANGE, m) {0, m##_count}}; \
    static const ProtobufCMessageDescriptor m = {                                            \
        .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC, .name = #m,                           \
        .sizeof_message = sizeof(wf_onnx_##m), .n_fields = m##_count, .fields = m##_fields,  \
        .n_field_ranges = m##_count, .field_ranges = m##_ranges};
WF_ONNX_MESSAGES(AS_DESCRIPTOR)
// clang-format on

typedef struct allowance {
    const wf_import_file *file;
    size_t used;
} allowance;

// An empty message takes two bytes in the file, and many more in memory.
static void *allocate(void *context, size_t size) {
    enum { MOST_GROWTH = 64, LEAST = 1 << 20 };
    allowance *room = context;
    room->used += size;
    if (room->used > LEAST + MOST_GROWTH * room->file->size) return NULL;
    return wf_arena_alloc(room->file->arena, size + 1, 1);
}

static void keep(void *context, void *memory) { (void)context, (void)memory; }

const wf_onnx_graph *wf_onnx_unpack(const wf_import_file *file) {
    allowance space = {file, 0};
    ProtobufCAllocator allocator = {allocate, keep, &space};
    const wf_onnx_model *message = (const wf_onnx_model *)protobuf_c_message_unpack(
        &model, &allocator, file->size, (const uint8_t *)file->bytes);
    if (!message || !message->graph) wf_refuse(file, "the ONNX model is damaged or cut short");
    return message->graph;
}
