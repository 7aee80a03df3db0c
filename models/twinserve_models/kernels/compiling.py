"""Turning Python functions into machine code, and running that on torch's threads."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import torch  # noqa: F401 (it loads the OpenMP library)
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = get_host_cpu_features()
CPU_FEATURES = frozenset(name[1:] for name in _FEATURES.split(",") if name.startswith("+"))

# numba's own thread pool would fight torch's for the cores, so kernels borrow torch's.
with suppress(RuntimeError):
    binding.load_library_permanently("libgomp.so.1")
HAS_THREADS = binding.address_of_symbol("GOMP_parallel") is not None

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but quicker to read, and a damaged file is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that compiling needs, with scipy. Running needs only this.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)


def kernel(function: _Function) -> _Function:
    """Compile at the first call, keep the code on disk, and run it without the GIL."""
    # numba notices a change in the function's own file only, and not in those that it calls.
    function.__qualname__ += f"_{_version()}"
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


@cache
def _version() -> str:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("kernels/*.py"), *package.glob("**/*_kernel.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]


def inlined(function: _Function) -> _Function:
    """A part of a kernel, which Python itself cannot call."""
    compiled = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(_Function, compiled)


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's IR. `definition` gives its signature and its emitter."""
    return cast(Callable[..., Any], intrinsic(definition))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of an LLVM intrinsic or a C function."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@primitive
def in_parallel(typing: Any, function: Any, threads: Any, arguments: Any) -> Any:
    """Every thread runs `function(*arguments)`, which divides the work with `own_share`."""
    own_signature = function.get_call_type(typing, tuple(arguments), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        borrowed = _borrow(context, builder, arguments, values[2])
        shared = cgutils.alloca_once_value(builder, borrowed)
        name = builder.module.get_unique_name("thread")
        entry = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [shared.type]), name)
        entry.linkage = "internal"
        thread = ir.IRBuilder(entry.append_basic_block())
        compiled = function.dispatcher.overloads[own_signature.args]
        context.add_linking_libs([compiled.library])
        unpacked = cgutils.unpack_tuple(thread, thread.load(entry.args[0]))
        context.call_internal_no_propagate(thread, compiled.fndesc, own_signature, unpacked)
        thread.ret_void()
        if HAS_THREADS:
            count = builder.trunc(values[1], cgutils.int32_t)
            call(builder, "GOMP_parallel", ir.VoidType(), entry, shared, count, cgutils.int32_t(0))
        else:
            builder.call(entry, [shared])

    return types.void(function, types.int64, arguments), emit


def _borrow(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """`value` with arrays that count no references, which threads would take turns to do."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [_borrow(context, builder, *p) for p in parts])
    return value


@primitive
def barrier(typing: Any) -> Any:
    """Wait until every thread has come this far."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if HAS_THREADS:
            call(builder, "GOMP_barrier", ir.VoidType())

    return types.void(), emit


_thread_number = types.ExternalFunction("omp_get_thread_num", types.int32())
_thread_count = types.ExternalFunction("omp_get_num_threads", types.int32())


@inlined
def own_share(count: int) -> range:
    """The calling thread's part of `range(count)`."""
    if not HAS_THREADS:
        return range(count)
    thread, threads = _thread_number(), _thread_count()
    return range(count * thread // threads, count * (thread + 1) // threads)
