// described_opencl.c: an OpenCL layer that makes a real device answer as another kind would.
//
// The loader takes it from OPENCL_LAYERS. DESCRIBED holds the words that say what is to differ.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch real, layer;

static bool described(const char *word) {
    const char *words = getenv("DESCRIBED");
    return words && strstr(words, word);
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *out_size) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    if (out_size) *out_size = size;
    return CL_SUCCESS;
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, out, size)
#define ANSWER_TEXT(text) answer(text, sizeof(text), room, out, size)

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *out,
                          size_t *size) {
    if (what == CL_DEVICE_NAME) return ANSWER_TEXT("A described device");
    if (what == CL_DRIVER_VERSION && described("sloppy")) return ANSWER_TEXT("sloppy");
    if (described("64-wide")) {
        if (what == CL_DEVICE_TYPE) return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
        if (what == CL_DEVICE_WAVEFRONT_WIDTH_AMD) return ANSWER(cl_uint, 64);
        if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE) return ANSWER(size_t, 256);
        if (what == CL_DEVICE_LOCAL_MEM_SIZE) return ANSWER(cl_ulong, 32 << 10);
        if (what == CL_DEVICE_EXTENSIONS)
            return ANSWER_TEXT("cl_khr_fp64 cl_amd_device_attribute_query");
    }
    if (what == CL_DEVICE_MAX_PARAMETER_SIZE && described("few-arguments"))
        return ANSWER(size_t, 64);
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && described("no-doubles"))
        return ANSWER(cl_device_fp_config, 0);
    if (what == CL_DEVICE_SINGLE_FP_CONFIG && described("no-subnormals"))
        return ANSWER(cl_device_fp_config, CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
    if (what == CL_DEVICE_SINGLE_FP_CONFIG && described("loose-floats"))
        return ANSWER(cl_device_fp_config, CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_DENORM);
    return real.clGetDeviceInfo(device, what, room, out, size);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *context) {
    if (described("sloppy")) options = "-w -cl-fast-relaxed-math";
    return real.clBuildProgram(program, count, devices, options, notify, context);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index >= 8 && described("few-arguments")) return CL_INVALID_ARG_INDEX;
    return real.clSetKernelArg(kernel, index, size, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *threads, const size_t *block, cl_uint wait_count,
                     const cl_event *waits, cl_event *event) {
    if (described("talkative")) fprintf(stderr, "launch %zu x %zu\n", *threads / *block, *block);
    return real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, threads, block, wait_count,
                                       waits, event);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *out, size_t *size) {
    if (what != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    return ANSWER(cl_layer_api_version, CL_LAYER_API_VERSION_100);
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *below, cl_uint *out_count,
                   const cl_icd_dispatch **out) {
    const cl_uint known = sizeof real / sizeof(void *);
    *out_count = count < known ? count : known;
    memcpy(&real, below, *out_count * sizeof(void *));
    layer = real;
    layer.clGetDeviceInfo = device_info;
    layer.clSetKernelArg = set_argument;
    layer.clBuildProgram = build;
    layer.clEnqueueNDRangeKernel = launch;
    *out = &layer;
    return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
