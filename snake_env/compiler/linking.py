"""Compiling a helper only as far as its callers need.

numba would optimise each helper and make machine code for it, and then do both again inside every
caller. Leaving out the first time shortens the wait. This uses numba's private parts.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OnlyLinked(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _OnlyLinked(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find a helper by its entry point, which must be a built-in that no other has.
        entry_point = object().__sizeof__
        result.target_context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)
