"""The rule `dangling-string`."""

import ast
import re
from collections.abc import Iterator

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import dead_end
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.formats.syntax import last_name

_WITH_COLON = re.compile(r"(?P<module>\w+(\.\w+)+):(?P<name>[A-Za-z_]\w*)(\.\w+)*")
_DOTTED_CLASS = re.compile(r"(?P<module>\w+(\.[a-z_]\w*)+)\.(?P<name>[A-Z]\w*[a-z]\w*)")
_LOADING_CALL = re.compile(r"(?i)regist|import|load|resolve|locate|patch|lazy|get_?(obj|cl)")
_FOR_CODE = re.compile(r"(?i)cls|class|path|module|impl|backend|worker|plugin")
_PRINTING = ("__repr__", "__str__")
_FROM_PROTOBUF = ("_pb2", "_pb2_grpc")  # whose dotted names are not Python's


class DanglingString(Rule):
    """A string that names code to load, as `package.module:Name` or `package.module.Class`,
    and that leads nowhere.

    A string is left alone if it is only compared, is a key of a table, or is one of a list.
    """

    name = "dangling-string"

    def findings(self) -> Iterator[Finding]:
        codebase = self.codebase
        for site in codebase.sites.strings:
            text = str(site.node.value)
            target = _WITH_COLON.fullmatch(text) or _DOTTED_CLASS.fullmatch(text)
            end = target and dead_end(target["module"], target["name"], codebase.resolver)
            if end and self._is_loaded(site) and codebase.guards.lets_fail(site, end.error):
                yield self.finding(
                    site,
                    text,
                    f'the string "{text}" leads nowhere: {end.reason}',
                    instead=end.instead,
                    hint="Name what took its place, or remove the string.",
                )

    def _is_loaded(self, site: Site[ast.Constant]) -> bool:
        """Return whether the string stands where registries and settings hold such names."""
        if site.scope.module.name.endswith(_FROM_PROTOBUF):
            return False
        for parent, child in site.ancestors():
            if isinstance(parent, ast.Call):
                text = str(site.node.value)
                # `settings.get("package.module:LIMIT")` names an option, and not code.
                if getattr(child, "arg", None) == "name" or text.rpartition(":")[2].isupper():
                    return False
                return ":" in text or bool(_LOADING_CALL.search(last_name(parent)))
            if isinstance(parent, ast.Dict):
                return child in parent.values
            if isinstance(parent, ast.AnnAssign):
                return child is parent.value
            if isinstance(parent, ast.Assign):  # `TYPE_NAME = "google.protobuf.Any"` is no code.
                name = getattr(parent.targets[0], "id", None)
                return not name or ":" in str(site.node.value) or bool(_FOR_CODE.search(name))
            if not isinstance(parent, ast.IfExp | ast.keyword):
                return isinstance(parent, ast.Return) and site.scope.name not in _PRINTING
        return False

    examples = (
        RuleExample(
            "A model is registered to a module that does not exist",
            plugin="""
            from host import register_model

            register_model("Glm", "plugin.models.glm:Glm")
            """,
            host="def register_model(name, target): ...",
            finds=["plugin.models.glm:Glm"],
        ),
        RuleExample(
            "An old name is only recognised",
            plugin="""
            def is_old(worker):
                return worker == "host.worker.Worker"
            """,
            host="",
        ),
    )
