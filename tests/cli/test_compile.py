import pytest
from support import python


@pytest.mark.timeout(600)
def test_it_leaves_no_function_uncompiled():
    code = """
import gc, importlib, pathlib, re
from snake_env import cli
from snake_env.compiler import cache

cli.main(["compile"], standalone_mode=False)
for path in cache.PACKAGE.rglob("*.py"):
    if re.search("^@(compiled|allocating|holding_gil)$", path.read_text("utf-8"), re.M):
        parts = path.relative_to(cache.PACKAGE.parent).with_suffix("").parts
        importlib.import_module(".".join(parts))
functions = [each for each in gc.get_objects() if type(each) is cache.CachedDispatcher]
names = {each.py_func.__qualname__ for each in functions}
used = {each.py_func.__qualname__ for each in functions if each.signatures}
print(len(names) > 40, names - used)
"""
    assert python(code).splitlines()[-1] == "True set()"
