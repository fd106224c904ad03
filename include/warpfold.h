// warpfold.h: runs a kernel over events, with the same bits on every device.
#ifndef WARPFOLD_H
#define WARPFOLD_H

#ifdef __cplusplus
extern "C" {
#endif

// What every call that can fail returns.
typedef enum wf_status {
    WF_OK = 0,
    WF_EUSAGE,    // an argument, option or name is wrong
    WF_ECOMPILE,  // the kernel does not compile
    WF_EIO,       // a file cannot be opened, read or written
    WF_EDATA,     // a file is damaged, or does not hold what the kernel declares
    WF_EFAULT,    // an event failed the run
    WF_EDEVICE,   // a device is unusable, or failed
    WF_EDECLINED, // this kernel or schedule does not suit this device
    WF_ENOMEM,
    WF_ECANCELLED,
    WF_EINTERNAL // a bug in Warpfold
} wf_status;

// The reason for a failure. The caller owns it, and may pass NULL in its place.
typedef struct wf_error {
    char message[2048];
} wf_error;

// The type of one value.
typedef enum wf_type {
    WF_BOOL,
    WF_I8,
    WF_U8,
    WF_I16,
    WF_U16,
    WF_I32,
    WF_U32,
    WF_I64,
    WF_U64,
    WF_F32,
    WF_F64
} wf_type;

#ifdef __cplusplus
}
#endif

#endif
