"""Finds the source's messages and errors by reading its syntax tree.

Run it to add new codes to fixtures/codes.txt: python tests/error_codes.py
"""

import ast
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
LISTED = CHECKOUT / "fixtures/codes.txt"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def read_source():
    paths = sorted((CHECKOUT / "src").rglob("*.py"))
    return Source({str(path.relative_to(CHECKOUT)): path.read_text(encoding="utf-8") for path in paths})


def last_name(node):
    """`c` for both `c` and `a.b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else None


def says_message(annotation):
    return annotation is not None and "Message" in map(last_name, ast.walk(annotation))


def alternatives(node):
    """The values that an expression chooses between."""
    if isinstance(node, ast.IfExp):
        return alternatives(node.body) + alternatives(node.orelse)
    if isinstance(node, ast.BoolOp):
        return [choice for value in node.values for choice in alternatives(value)]
    return [node]


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


class Source:
    """Names are matched across modules by their spelling alone."""

    def __init__(self, texts):
        self.files = {}
        self.parents = {}
        self.by_kind = {}
        for file, text in texts.items():
            for node in ast.walk(ast.parse(text)):
                self.files[node] = file
                self.parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
        self.calls = self.all(ast.Call)
        self.errors = self.error_classes()

    def all(self, kind):
        if kind not in self.by_kind:
            self.by_kind[kind] = [node for node in self.files if isinstance(node, kind)]
        return self.by_kind[kind]

    def place(self, node):
        return f"{self.files[node]}:{node.lineno}"

    def around(self, node, kind):
        """The enclosing nodes of that kind, innermost first."""
        while node := self.parents.get(node):
            if isinstance(node, kind):
                yield node

    def error_classes(self):
        names = {"RewindError"}
        classes = self.all(ast.ClassDef)
        while True:
            derived = {node.name for node in classes if names & set(map(last_name, node.bases))}
            if derived <= names:
                return names
            names |= derived

    def message_calls(self):
        """Those whose code is written out. One that is computed, such as a path's reason, is not seen."""
        calls = [call for call in self.calls if last_name(call.func) == "Message" and call.args]
        return [call for call in calls if all(map(is_text, alternatives(call.args[0])))]

    def unreadable_messages(self):
        """Where `**` hides the names of the parameters."""
        return [self.place(call) for call in self.message_calls() if not self.is_readable(call)]

    def is_readable(self, call):
        return all(keyword.arg for keyword in call.keywords)

    def codes(self):
        """For each code, each set of parameters that it is used with, and one such place."""
        found = {}
        for call in filter(self.is_readable, self.message_calls()):
            parameters = tuple(sorted(keyword.arg for keyword in call.keywords))
            for code in alternatives(call.args[0]):
                found.setdefault(code.value, {})[parameters] = self.place(call)
        return found

    def errors_without_code(self):
        found = []
        for call in filter(self.makes_error, self.calls):
            if self.words_its_own_message(last_name(call.func)):
                continue
            given = call.args + [keyword.value for keyword in call.keywords if keyword.arg == "message"]
            if not given or not self.is_message(given[0]):
                found.append(self.place(call))
        return sorted(found)

    def makes_error(self, call):
        if ast.unparse(call.func) == "super().__init__":
            owner = next(self.around(call, ast.ClassDef))
            return bool(self.errors & set(map(last_name, owner.bases)))
        return last_name(call.func) in self.errors

    def words_its_own_message(self, class_name):
        """Its `__init__` takes other facts. The message that it passes on is checked there."""
        for method in self.all(ast.FunctionDef):
            if method.name == "__init__" and getattr(self.parents[method], "name", "") == class_name:
                return [argument.arg for argument in method.args.args[1:2]] != ["message"]
        return False

    def is_message(self, node):
        return all(map(self.is_one_message, alternatives(node)))

    def is_one_message(self, node):
        if isinstance(node, ast.Call):
            name = last_name(node.func)
            results = [function.returns for function in self.all(FUNCTIONS) if function.name == name]
            return name == "Message" or any(map(says_message, results))
        if isinstance(node, ast.Name):
            return self.holds_message(node)
        if isinstance(node, ast.Attribute):
            fields = [field for field in self.all(ast.AnnAssign) if last_name(field.target) == node.attr]
            # `.message` is another error's, and was checked where that was made.
            return node.attr == "message" or any(says_message(field.annotation) for field in fields)
        if isinstance(node, ast.Subscript):
            return self.is_message(node.value)
        if isinstance(node, ast.Dict):
            return all(map(self.is_message, node.values))
        return False

    def holds_message(self, name):
        """Whether all that gives the name a value, in the nearest scope that has it, gives a message."""
        for scope in self.around(name, (*FUNCTIONS, ast.Module)):
            if bindings := self.bindings(name.id, scope):
                return all(map(self.binds_message, bindings))
        imported = [node for module in self.all(ast.Module) for node in self.bindings(name.id, module)]
        return bool(imported) and all(map(self.binds_message, imported))

    def bindings(self, name, scope):
        found = []
        for node in ast.walk(scope):
            is_stored = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name
            is_parameter = isinstance(node, ast.arg) and node.arg == name
            if (is_stored or is_parameter) and next(self.around(node, (*FUNCTIONS, ast.Module))) is scope:
                found.append(node)
        return found

    def binds_message(self, target):
        if isinstance(target, ast.arg):
            owner = next(self.around(target, ast.ClassDef), None)
            is_errors_own = target.arg == "message" and owner is not None and owner.name in self.errors
            return is_errors_own or says_message(target.annotation)
        statement = next(self.around(target, (ast.stmt, ast.NamedExpr)))
        if isinstance(statement, ast.AnnAssign) and says_message(statement.annotation):
            return True
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return self.parents[target] is statement and self.is_message(statement.value)
        if isinstance(statement, ast.For):
            return self.lists_messages(statement.iter)
        return False

    def lists_messages(self, rows):
        """Whether a loop goes over a table that is written out, with a message in each row."""
        if isinstance(rows, ast.Name):
            scopes = self.around(rows, (*FUNCTIONS, ast.Module))
            statements = [self.parents[node] for scope in scopes for node in self.bindings(rows.id, scope)]
            return any(self.lists_messages(getattr(statement, "value", None)) for statement in statements)
        if not isinstance(rows, ast.List | ast.Tuple):
            return False
        return all(any(map(self.is_message, getattr(row, "elts", [row]))) for row in rows.elts)


def listed_codes():
    return set(LISTED.read_text().split())


if __name__ == "__main__":
    LISTED.write_text("".join(f"{code}\n" for code in sorted(listed_codes() | set(read_source().codes()))))
