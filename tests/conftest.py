def pytest_addoption(parser):
    parser.addoption("--build-dir", default="build/venv", help="where the C tests and examples were built")
    parser.addoption("--named", help="only the files and C programs that have this word in their name")


def pytest_collection_modifyitems(config, items):
    def has(word, item):
        is_program = item.path.stem == "test_c_programs" and item.originalname == "test_program"
        name = item.callspec.params["name"] if is_program else item.path.stem
        return f"_{word}_" in f"_{name}_"

    if word := config.getoption("--named"):
        items[:] = [item for item in items if has(word, item)]
