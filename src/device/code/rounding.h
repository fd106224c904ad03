// rounding.h: the rounding self-test, as it runs on a device. It is C, CUDA and OpenCL C at once.
//
// Each case is three operands, and then room for the results that rounding.c lists.
#if defined(__OPENCL_VERSION__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define WF_ROUNDING_ENTRY __kernel
#define WF_ROUNDING_MEMORY __global
#define WF_ROUNDING_CALL(name, suffix) name
#elif defined(__CUDACC__)
#define WF_ROUNDING_ENTRY extern "C" __global__
#define WF_ROUNDING_MEMORY
#define WF_ROUNDING_CALL(name, suffix) name##suffix
#else
#define WF_ROUNDING_ENTRY
#define WF_ROUNDING_MEMORY
#define WF_ROUNDING_CALL(name, suffix) __builtin_##name##suffix
#endif

// As the OpenCL prelude has it, for a device whose floats are not correctly rounded.
#ifdef WF_LOOSE_FLOATS
#define WF_ROUNDING_OPERAND(x) (double)(x)
#else
#define WF_ROUNDING_OPERAND(x) (x)
#endif

#define WF_ROUNDING_CASE(type, suffix, at)                                \
    {                                                                     \
        type a = (at)[0], b = (at)[1], c = (at)[2];                       \
        (at)[3] = a * b + c;                                              \
        (at)[4] = WF_ROUNDING_CALL(fma, suffix)(a, b, c);                 \
        (at)[5] = WF_ROUNDING_OPERAND(a) / b;                             \
        (at)[6] = WF_ROUNDING_CALL(sqrt, suffix)(WF_ROUNDING_OPERAND(a)); \
        (at)[7] = (a + b) - b;                                            \
    }

WF_ROUNDING_ENTRY void wf_rounding(WF_ROUNDING_MEMORY double *doubles, int cases) {
    WF_ROUNDING_MEMORY float *floats = (WF_ROUNDING_MEMORY float *)(doubles + 8 * cases);
    for (int i = 0; i < cases; i++) {
        WF_ROUNDING_CASE(double, , doubles + 8 * i)
        WF_ROUNDING_CASE(float, f, floats + 8 * i)
    }
}
