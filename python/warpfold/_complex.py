"""To the library a complex number is a last dimension of two: its real and its imaginary part."""

from __future__ import annotations

from typing import Any

from ._host import is_masked, library_of

COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}


def is_complex(array: Any) -> bool:
    dtype = getattr(array, "dtype", "")
    return getattr(dtype, "kind", None) == "c" or (
        library_of(dtype) != "numpy" and "complex" in str(dtype)
    )


def parts_of(array: Any, may_copy: bool = True) -> Any:
    """The memory of a complex array, as real numbers. Any other array stays as it is."""
    if not is_complex(array):
        return array
    if hasattr(array, "_parts"):
        return array._parts()
    if library_of(array) == "torch":
        import torch

        return torch.view_as_real(array.detach().resolve_conj() if may_copy else array)
    if is_masked(array):
        import numpy as np

        mask = np.ma.getmaskarray(array)[..., None].repeat(2, -1)
        return np.ma.array(parts_of(array.data), mask=mask)
    array = array[..., None]
    return array.view(array[:0].real.dtype)


def pairs_of(array: Any) -> Any:
    """Likewise, but numpy's real numbers get imaginary parts of zero."""
    if library_of(array) != "numpy" or array.dtype.kind not in "biuf":
        return parts_of(array)
    import numpy as np

    stack: Any = np.ma.stack if is_masked(array) else np.stack
    return stack([array, np.zeros_like(array)], -1)
