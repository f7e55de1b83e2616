"""The one module that touches Numba's private names.

All else keeps to `numba`, `numba.extending`, its documented event API and llvmlite. If a release of Numba moves
something that is used here, importing this module says so, before anything is compiled.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, Protocol

import numba
from llvmlite import binding

NEWEST_TESTED = "0.68"

_USED = {
    "base": "BaseContext.get_abi_sizeof _has_loc",
    "caching": "NullCache.load_overload NullCache.save_overload",
    "callconv": "CPUCallConv.call_function CPUCallConv.get_function_type"
    " CPUCallConv.return_status_propagate CPUCallConv.return_user_exc",
    "cgutils": "alloca_once get_or_insert_function pack_array true_bit unpack_tuple",
    "codegen": "JITCPUCodegen.magic_tuple JITCodeLibrary.get_pointer_to_function JITCodeLibrary.has_dynamic_globals"
    " JITCodeLibrary._finalize_final_module JITCodeLibrary._finalized JITCodeLibrary._optimize_final_module"
    " JITCodeLibrary._optimize_functions JITCodeLibrary.enable_object_caching",
    "compiler": "Compiler.define_pipelines CompileResult._rebuild CompileResult._reduce",
    "compiler_lock": "global_compiler_lock",
    "cpu": "CPUContext.call_conv CPUTargetOptions._nrt CPUTargetOptions.forceinline"
    " CPUTargetOptions.no_cfunc_wrapper CPUTargetOptions.no_cpython_wrapper",
    "dispatcher": "Dispatcher._insert Dispatcher.get_call_template",
    "funcdesc": "FunctionDescriptor.llvm_func_name",
    "imputils": "lower_setattr_generic",
    "postproc": "PostProcessor.run",
    "serialize": "dumps",
    "transforms": "canonicalize_cfg",
    "types": "BaseFunction.get_call_type int64._code",
    "typing.templates": "AttributeTemplate infer_getattr",
}
"""For each module of `numba.core`, all the names that are used."""


def _check() -> None:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("marey's kernels only run compiled: unset NUMBA_DISABLE_JIT")
    missing = []
    for name in (f"numba.core.{module}:{name}" for module, names in _USED.items() for name in names.split()):
        try:
            resolve_name(name)
        except (ImportError, AttributeError):
            missing.append(name.replace(":", "."))
    if not hasattr(numba.njit(lambda: None), "_cache"):
        missing.append("a dispatcher's _cache")
    if missing:
        raise RuntimeError(
            f"marey does not work with Numba {numba.__version__}, which lacks {', '.join(missing)}. "
            f'Upgrade marey, or run pip install "numba=={NEWEST_TESTED}.*"'
        )


_check()

from numba.core import base, caching, codegen, compiler, postproc, serialize, transforms, types  # noqa: E402
from numba.core.cgutils import alloca_once, get_or_insert_function, pack_array, true_bit, unpack_tuple  # noqa: E402
from numba.core.compiler_lock import global_compiler_lock as compiler_lock  # noqa: E402
from numba.core.imputils import lower_setattr_generic  # noqa: E402
from numba.core.typing.templates import AttributeTemplate, infer_getattr  # noqa: E402

__all__ = ["alloca_once", "compiler_lock", "get_or_insert_function", "pack_array", "true_bit", "unpack_tuple"]


_NEEDLESS_PASSES = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function", "inline_inlinables"),
    *("LiteralPropagation", "inline_overloads", "nopython_rewrites", "find_literally", "annotate_types"),
    "ir_legalization",
}
"""They serve closures, array expressions and other things that no kernel has. The last marks where each variable
dies, which only counting references needs."""


class _Library(codegen.JITCodeLibrary):
    """Optimised once. Numba does each function alone, then the module to prune reference counts, and then again."""

    if hasattr(codegen.JITCPUCodegen, "_pass_builder"):  # From Numba 0.62 on.

        def _optimize_functions(self, module: Any) -> None:
            module.data_layout, passes = self._codegen._data_layout, binding.create_new_module_pass_manager()
            passes.add_sroa_pass()  # Variables go into registers, which leaves far less to copy into each caller.
            passes.add_simplify_cfg_pass()
            passes.run(module, self._codegen._pass_builder())

        def _optimize_final_module(self) -> None:
            builder = self._codegen._pass_builder()
            builder.getModulePassManager().run(self._final_module, builder)


class _Compiler(compiler.Compiler):
    library = _Library

    def __init__(self, typing: Any, target: Any, _library: Any, *rest: Any) -> None:
        library = self.library(target.codegen(), "marey")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)

    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        manager.passes = [each for each in manager.passes if each[0].name() not in _NEEDLESS_PASSES]
        manager.finalize()
        return [manager]


class _Subroutine(_Library):
    """Code that is only ever copied into its callers. Optimising it alone, and making machine code of it, is wasted."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)


class _SubroutineCompiler(_Compiler):
    library = _Subroutine


BARE = {"_nrt": False, "no_cfunc_wrapper": True, "pipeline_class": _Compiler}
"""Options for code that counts no references, and that C never calls."""
INLINED = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _SubroutineCompiler}
"""Options for a subroutine that only compiled code calls."""


def share_between_constants(dispatcher: Any) -> None:
    """Numba would compile a subroutine again for each constant integer that it is given. LLVM folds those anyway."""
    template_for = dispatcher.get_call_template

    def shared(args: Any, keywords: Any) -> Any:
        return template_for([numba.int64 if isinstance(x, types.IntegerLiteral) else x for x in args], keywords)

    dispatcher.get_call_template = shared


@contextmanager
def shortcuts() -> Iterator[None]:
    """Spare Numba work that it would repeat or never use.

    Hold `compiler_lock`, so that nobody else's code is compiled meanwhile.
    """
    with ExitStack() as stack:
        for owner, name, quicker in _SHORTCUTS:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, quicker)
        yield


_resolve_call, _measure = types.BaseFunction.get_call_type, base.BaseContext.get_abi_sizeof
_post_process = postproc.PostProcessor.run
_known: dict[object, Any] = {}


def _call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
    """Of a call such as `float + float`. Numba tries every template at each place where it is used."""
    if keywords:
        return _resolve_call(function, context, args, keywords)
    if (key := (id(function), tuple(args))) not in _known:
        _known[key] = _resolve_call(function, context, args, keywords), function  # Held, so that its id is not reused.
    return _known[key][0]


def _size(context: Any, kind: Any) -> int:
    if (key := str(kind)) not in _known:
        _known[key] = _measure(context, kind)
    return _known[key]


def _tidy(processor: Any, *args: bool, **keywords: bool) -> None:
    """After a pass. Numba would also find where each variable lives, which only generators and `with` need."""
    code = processor.func_ir
    if code.func_id.modname.startswith("marey."):
        code.blocks = transforms.canonicalize_cfg(code.blocks)
    else:  # One of Numba's own functions, which other programs may share.
        _post_process(processor, *args, **keywords)


_SHORTCUTS = (
    (types.BaseFunction, "get_call_type", _call_type),
    (base.BaseContext, "get_abi_sizeof", _size),
    (base, "_has_loc", lru_cache(1024)(base._has_loc)),
    (postproc.PostProcessor, "run", _tidy),
)


class CodeStore(Protocol):
    """Keeps one function's machine code. `target` names a signature and a processor."""

    def load(self, target: str) -> bytes | None: ...

    def save(self, target: str, code: bytes) -> None: ...


class _Cache(caching.NullCache):
    def __init__(self, store: CodeStore) -> None:
        self._store = store

    def load_overload(self, signature: Any, context: Any) -> Any:
        code = self._store.load(f"{signature} {context.codegen().magic_tuple()}")
        return code and compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            self._store.save(f"{signature} {compiled.codegen.magic_tuple()}", serialize.dumps(compiled._reduce()))


def cache_in(dispatcher: Any, store: CodeStore) -> None:
    """Replace Numba's own cache."""
    dispatcher._cache = _Cache(store)


def alias(dispatcher: Any, kinds: tuple[Any, ...], entry: Any) -> None:
    """Have calls with arguments of `kinds` run code that was compiled for others."""
    dispatcher._insert([kind._code for kind in kinds], entry, False)


def address_of(dispatcher: Any, kinds: tuple[Any, ...]) -> int:
    """Where the code that was compiled for `kinds` starts."""
    compiled = dispatcher.overloads[kinds]
    with compiler_lock:
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def emit_call(context: Any, builder: Any, address: Any, kinds: Any, args: Any) -> tuple[Any, Any]:
    """Emit a call to the code at `address`, which returns an integer. Give Numba's status and that result."""
    pointer = builder.inttoptr(address, context.call_conv.get_function_type(numba.int64, kinds).as_pointer())
    return context.call_conv.call_function(builder, pointer, numba.int64, kinds, args)


def emit_raise(context: Any, builder: Any, kind: type[Exception], message: str) -> None:
    context.call_conv.return_user_exc(builder, kind, (message,))


def emit_reraise(context: Any, builder: Any, status: Any) -> None:
    """Emit code that passes on the exception of a call, if it raised one."""
    with builder.if_then(status.is_error):
        context.call_conv.return_status_propagate(builder, status)


def define_attributes(kind: type, type_of: Callable[[Any, str], Any], emit_set: Callable[..., None]) -> None:
    """Give the Numba types of class `kind` attributes that can be assigned. `type_of` gives None for any other name."""

    @infer_getattr
    class Attributes(AttributeTemplate):
        key = kind

        def generic_resolve(self, owner: Any, name: str) -> Any:
            return type_of(owner, name)

    lower_setattr_generic(kind)(emit_set)
