"""Run a LibCST transformer from the vendor folder."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from types import ModuleType
from typing import Annotated, Any

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import ScopedEdit, patterns_in
from wheelmend.editing.edit import (
    UPSTREAM_CHANGED,
    Alternatives,
    Effect,
    Example,
    Payloads,
    Text,
    UnprovenError,
)
from wheelmend.editing.globs import check_payload
from wheelmend.editing.search import Hit, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, located
from wheelmend.patterns.nodes import code_of


class Transform(ScopedEdit, frozen=True, kw_only=True, tag="transform"):
    """Runs a LibCST transformer or codemod of your own. Use it when no other operation fits.

    It must change something. `count` is the number of files, or of scopes, that it changes.
    """

    transformer: Annotated[
        Text,
        Meta(description="The class to run, as `FILE:CLASS`. The file is in the vendor folder."),
    ]
    result: Annotated[
        Alternatives | None,
        Meta(
            description="A pattern for code that the transformer writes. "
            "It shows that a file may have been transformed already, but is no proof."
        ),
    ] = None

    @property
    def payload(self) -> str:
        return self.transformer.rpartition(":")[0]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        patterns_in(self, "result")
        with located(key="transformer"):
            path, _, name = self.transformer.rpartition(":")
            if not path or not name.isidentifier():
                raise SpecError(
                    "this does not name a class", hint="Write it as `files/rename.py:Rename`."
                )
            check_payload(path, payloads)

    def apply(self, workspace: Workspace) -> Effect:
        regions = self.regions(workspace)
        transformer = self._load(workspace.payloads)
        changed: dict[Hit, Any] = {}
        for region in regions:
            with located(**region.error_fields), self._reporting_crashes():
                new = _run(transformer, region.scope.node, region.document.module)
                if code_of(new) != code_of(region.scope.node):
                    changed[region.as_hit()] = new
        if not changed:
            error = PatchError(
                "the transformer changed nothing",
                kind=ErrorKind.NO_MATCH,
                hint=UPSTREAM_CHANGED,
                **regions[0].error_fields,
            )
            if search(regions, patterns_in(self, "result")):
                raise UnprovenError.like(error, seen="its `result` is there", is_likely=True)
            if self.result:
                raise error
            raise UnprovenError.like(error)
        self.check_count(list(changed), "the places that the transformer changes")

        def replace(hit: Hit, module: cst.Module) -> cst.Module:
            return hit.match.place.within(module).replace(changed[hit])

        rewrite_each(workspace, list(changed), replace)
        return Effect.CHANGED

    def _load(self, payloads: Payloads) -> type[cst.CSTTransformer]:
        """Run the transformer's file, and return the class."""
        path, _, name = self.transformer.rpartition(":")
        module = ModuleType(f"wheelmend_transformer_{sha256(payloads[path]).hexdigest()[:12]}")
        sys.modules[module.__name__] = module  # dataclasses look their module up
        with self._reporting_crashes(where=path):
            exec(compile(payloads[path], path, "exec"), module.__dict__)
        found = getattr(module, name, None)
        if not isinstance(found, type) or not issubclass(found, cst.CSTTransformer):
            raise PatchError(
                f"there is no `libcst.CSTTransformer` called `{name}`",
                where=path,
                hint="Check `transformer`.",
            )
        return found

    @contextmanager
    def _reporting_crashes(self, where: str = "") -> Iterator[None]:
        """Turn any exception into a PatchError that names the line in the transformer's file."""
        try:
            yield
        except (Exception, SystemExit) as error:  # the spec's own code can raise anything
            stack = traceback.extract_tb(error.__traceback__)
            frames = [frame for frame in stack if frame.filename == self.payload]
            at = f" at line {frames[-1].lineno} of {self.payload}" if frames else ""
            what = f"the transformer raised {type(error).__name__}{at}: {error}"
            raise PatchError(what, where=where, hint="Fix the transformer.") from error

    examples = (
        Example(
            "Rename every attribute that starts with `cuda_`",
            """
            transformer = "files/npu.py:CudaToNpu"
            result = "$_.npu_graph"
            """,
            "runner.cuda_graph.replay()\n",
            "runner.npu_graph.replay()\n",
            payloads={
                "files/npu.py": """
                import libcst as cst

                class CudaToNpu(cst.CSTTransformer):
                    def leave_Attribute(self, original, updated):
                        name = updated.attr.value.replace("cuda_", "npu_")
                        return updated.with_changes(attr=cst.Name(name))
                """
            },
        ),
    )


def _run(transformer: type[cst.CSTTransformer], scope: Any, module: cst.Module) -> Any:
    """Run the transformer on a module, a class or a function, and return the new node."""
    from libcst.codemod import Codemod, CodemodContext

    is_module = scope is module
    # A class or a function is handed over as a module of its own, so that metadata works.
    tree = module if is_module else module.with_changes(body=[scope], header=[], footer=[])
    if issubclass(transformer, Codemod):
        result = transformer(CodemodContext()).transform_module(tree)
    else:
        result = cst.MetadataWrapper(tree).visit(transformer())
    if is_module:
        return result
    if len(result.body) != 1:
        raise ValueError("with a `scope`, it must leave one definition in place of the old one")
    return result.body[0]
